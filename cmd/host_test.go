//go:build integration

package cmd_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// homeAddress is a router's public one, and exists only in the test's namespaces.
// miniupnpd would take one from a range for documentation as private.
const homeAddress = "11.0.0.7"

// homeRouterAt returns a router, with a route between it and the other homes.
func (n *internet) homeRouterAt(address string) machine {
	r := newMachine(n.t, n.env)
	n.plug(r)
	r.sh("ip address add "+address+"/32 dev wan", "ip route add default dev wan")
	return r
}

// friend returns a machine behind a strict router that can reach homeAddress.
func (n *internet) friend() machine {
	m, r := newMachine(n.t, n.env), n.public()
	r.sh("ip route add default dev wan")
	n.connect(m, r, strictRouter)
	return m
}

// miniupnpd runs on a router, with the chains that its package would set up.
func (m machine) miniupnpd(settings ...string) {
	m.t.Helper()
	m.sh(`nft 'table inet filter {
		chain miniupnpd { }
		chain prerouting_miniupnpd { }
		chain postrouting_miniupnpd { }
		chain prerouting { type nat hook prerouting priority -100; jump prerouting_miniupnpd; }
		chain postrouting { type nat hook postrouting priority 99; jump postrouting_miniupnpd; }
	}'`)
	dir := m.t.TempDir()
	settings = append(settings, "ext_ifname=wan", "listening_ip=lan", "secure_mode=yes", "uuid=3d3cec3a-8cf0-11e0-98ee-001a6bd2d07b")
	must(m.t, os.WriteFile(dir+"/conf", []byte(strings.Join(settings, "\n")+"\n"), 0o600))
	// It logs each of the 65,000 ports that it refuses. With no syslog that goes to the console, and a
	// serial one stalls the kernel. The mount is private, since ip netns exec gives each command its own.
	const quietly = `[ ! -e /dev/console ] || mount --bind /dev/null /dev/console
		exec miniupnpd -d -f "$0/conf" -P "$0/pid" 2>/dev/null`
	start(m.t, m.inside(exec.CommandContext(m.t.Context(), "sh", "-ec", quietly, dir)))
	m.await("ss -Hlnu | grep -q -e :1900 -e :5351")
}

var (
	onlyUPnP   = []string{"enable_upnp=yes", "enable_natpmp=no"}
	onlyNATPMP = []string{"enable_upnp=no", "enable_natpmp=yes"}
)

func TestAFriendJoinsAHostAtHomeByThePrintedCommand(t *testing.T) {
	for name, settings := range map[string][]string{"UPnP": onlyUPnP, "NAT-PMP": onlyNATPMP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newInternet(t)
			home, router := newMachine(t, n.env), n.homeRouterAt(homeAddress)
			n.connect(home, router, strictRouter)
			router.miniupnpd(settings...)
			home.sh("ip address add 11.9.9.9/32 dev lo") // as a VPN for games would
			host := start(t, home.command("plaza", "--host", "--name", "ada"))
			host.await("^Friends join by running")
			invitation := strings.Fields(host.await(`plaza (--signaler ws://` + homeAddress + `.*)`)[1])

			friend := n.friend()
			friend.env = slices.Concat(friend.env, startDisplay(t).env)
			start(t, friend.command("plaza", append(invitation, "--name", "bo")...))
			host.await(`^"bo" is here`)
			cy := n.friend().bot("cy", append(invitation, "--map", plazaMap)...)
			cy.until("both", seeing(2))
			cy.does("lounge-door Toggle")

			must(t, host.cmd.Process.Signal(syscall.SIGINT))
			must(t, host.cmd.Wait())
			router.sh("test -z \"$(nft list ruleset | grep dnat)\"")
		})
	}
}

func TestAHostWhomNoRouterHelpsIsToldWhy(t *testing.T) {
	for name, c := range map[string]struct {
		address  string
		settings []string
		says     string
	}{
		"neither protocol":     {homeAddress, nil, "neither UPnP nor NAT-PMP.*forward TCP and UDP port 7460 to 10.1.0.2"},
		"a refusal by UPnP":    {homeAddress, append(onlyUPnP, "deny 0-65535 0.0.0.0/0 0-65535"), "the router refused"},
		"a refusal by NAT-PMP": {homeAddress, append(onlyNATPMP, "deny 0-65535 0.0.0.0/0 0-65535"), "the router refused"},
		"two NATs, by UPnP":    {"192.168.0.2", onlyUPnP, "behind another NAT.*bridge mode"},
		"two NATs, by NAT-PMP": {"100.64.0.2", onlyNATPMP, "behind another NAT.*zonemesh serve"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newInternet(t)
			home, router := newMachine(t, n.env), n.homeRouterAt(c.address)
			n.connect(home, router, homeRouter)
			if c.settings != nil {
				router.miniupnpd(c.settings...)
			}
			host := start(t, home.command("plaza", "--host"))
			t.Log(host.await("^plaza: only players on this network can join: .*" + c.says + ".*")[0])
			host.await("--signaler ws://10.1.0.2:7460")
			if said := strings.Join(host.seen, "\n"); strings.Contains(said, "Friends join") {
				t.Errorf("it invites them all the same:\n%s", said)
			}
		})
	}
}

func TestPlayersOnOneNetworkFindEachOtherByThemselves(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	join := func(name string) *process {
		m := newMachine(t, n.env)
		m.sh(fmt.Sprintf("ip address add 192.168.1.%d/24 dev wan", n.plug(m)))
		return start(t, m.command("plaza", "--lan", "--name", name))
	}
	// These two start together, so each finds nobody at first.
	ada, bo := join("ada"), join("bo")
	ada.await(`^"bo" is here`)
	bo.await(`^"ada" is here`)
	join("cy").await("^Found a game at ws://192.168.1")
	ada.await(`^"cy" is here`)
}
