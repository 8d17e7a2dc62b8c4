//go:build integration

package cmd_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/emulators"
	"github.com/zonemesh/zonemesh/signal/signin"
)

// cloud is two emulators, and whatever runs against them.
type cloud struct {
	t         *testing.T
	auth      string
	firestore *emulators.Wire
}

func (c cloud) signaler(secrets string, args ...string) (*process, string) {
	env := []string{"FIREBASE_AUTH_EMULATOR_HOST=" + c.auth, "FIRESTORE_EMULATOR_HOST=" + c.firestore.Address, "ZONEMESH_SECRET=" + secrets}
	return startSignaler(c.t, env, append(args, "--backend", "firestore", "--auth", "firebase", "--project", emulators.Project, "--dev", "--lease", "10s")...)
}

func (c cloud) command(url, name string, args ...string) *process {
	env := []string{"FIREBASE_AUTH_EMULATOR_HOST=" + c.auth, "ZONEMESH_EMAIL_PASSWORD=hunter2"}
	return start(c.t, command(c.t, env, "zonemesh", botArgs(url, name, append(args, "--api-key", "key")...)...))
}

// bot also returns its player and its role.
func (c cloud) bot(url, name string, args ...string) (b bot, player, role string) {
	b = bot{c.command(url, name, args...)}
	ready := b.await(`^{"event":"ready".*"player":"(\w+)","role":"(\w+)"`)
	return b, ready[1], ready[2]
}

func (c cloud) disable(uid string) {
	url := fmt.Sprintf("http://%s/identitytoolkit.googleapis.com/v1/projects/%s/accounts:update", c.auth, emulators.Project)
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, url, strings.NewReader(`{"localId":"`+uid+`","disableUser":true}`))
	must(c.t, err)
	request.Header = http.Header{"Authorization": {"Bearer owner"}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	must(c.t, err)
	must(c.t, response.Body.Close())
}

// unsignedJWT is a token as the emulators take them.
func unsignedJWT(claims []byte) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none","typ":"JWT"}`)) + "." + encode(claims) + "."
}

func customToken(uid, claims string) string {
	return unsignedJWT(fmt.Appendf(nil, `{"aud":"https://identitytoolkit.googleapis.com/google.identity.identitytoolkit.v1.IdentityToolkit","uid":%q,"claims":%s}`, uid, claims))
}

func seeing(n int) func(botState) bool { return func(s botState) bool { return len(s.Players) == n } }

func TestTwoInstancesOnFirebase(t *testing.T) {
	c := cloud{t, emulators.Auth(t), emulators.NewWire(t, emulators.Firestore(t, "signaler/firestore.rules"))}
	// The instances are of two revisions, in the middle of rotating the secret.
	secrets := [2]string{"old and long enough", "new and long enough,old and long enough"}
	var instances [2]*process
	var urls [2]string
	for i := range instances {
		instances[i], urls[i] = c.signaler(secrets[i])
	}

	t.Log("players who sign in by every means link across the instances")
	client := signin.Client{APIKey: "key", Emulator: c.auth}
	_, err := client.SignUp(t.Context(), "ada@example.com", "hunter2")
	must(t, err)
	ada, adaID, adaRole := c.bot(urls[0], "ada", "--email", "ada@example.com")
	window, windowID, windowRole := c.bot(urls[1], "window", "--email", "ada@example.com")
	account := filepath.Join(t.TempDir(), "account")
	bo, boID, boRole := c.bot(urls[1], "bo", "--account", account)
	keeper, _, keeperRole := c.bot(urls[0], "keeper", "--custom-token", customToken("keeper", `{"dedicated":true}`))
	if roles := []string{adaRole, windowRole, boRole, keeperRole}; adaID != windowID || !slices.Equal(roles, []string{"owner", "owner", "guest", "dedicated"}) {
		t.Errorf("ada is %s and %s; the roles are %v", adaID, windowID, roles)
	}
	bo.does("gate Open")
	for _, b := range []bot{ada, window, bo, keeper} {
		b.until("the others and the gate", func(s botState) bool { return len(s.Players) == 3 && s.has("gate", "open", "true") })
	}

	t.Log("a restarted player is the same player, and leaves no ghost")
	ghost := bo.state().Peer
	bo.kill()
	bo, again, _ := c.bot(urls[0], "bo", "--account", account)
	ada.await(`"event":"left","name":"bo","peer":"` + ghost)
	if again != boID {
		t.Errorf("bo was %s and is %s", boID, again)
	}
	everyone := []bot{ada, window, bo, keeper}

	t.Log("a disabled account is refused")
	eve, err := client.Anonymous(t.Context())
	must(t, err)
	token, err := eve.Token(t.Context())
	must(t, err)
	c.disable(eve.UID())
	if _, stderr, _ := run(t, "", "zonemesh", "bot", "--signaler", urls[0], "--room", "r", "--name", "eve", "--token", token); !strings.Contains(stderr, "disabled") {
		t.Errorf("she was told: %s", stderr)
	}

	// A newcomer who ends up seeing everyone shows that the directory is whole again.
	recovered := func(i int) {
		for _, b := range everyone {
			b.until("the directory", func(s botState) bool { return s.Directory == "up" })
		}
		newcomer, _, _ := c.bot(urls[i], "newcomer")
		newcomer.until("everyone", seeing(len(everyone)))
		everyone = append(everyone, newcomer)
	}
	var logged []string
	for i := range instances {
		t.Logf("instance %d is killed", i)
		instances[i].kill()
		window.does("gate Toggle")
		for line := range instances[i].lines {
			logged = append(logged, line)
		}
		instances[i], _ = c.signaler(secrets[i], "--listen", strings.TrimPrefix(urls[i], "ws://"))
		recovered(1 - i)
	}

	t.Log("Firestore is cut for 30 s, which outlasts the leases")
	c.firestore.Cut(true)
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); bo.tell("sleep 1") {
		bo.does("gate Toggle")
	}
	c.firestore.Cut(false)
	for _, instance := range instances {
		instance.await(`Firestore is back`)
		logged = append(logged, instance.seen...)
	}
	recovered(0)

	for _, b := range everyone {
		b.until("everyone", seeing(len(everyone)-1))
		left := regexp.MustCompile(`"event":"left".*?"peer":"(\w+)"`).FindAllStringSubmatch(strings.Join(b.seen, "\n"), -1)
		if len(left) > 1 || len(left) == 1 && left[0][1] != ghost {
			t.Errorf("%v saw players leave: %v", b.cmd.Args, left)
		}
	}
	if log := strings.Join(logged, "\n"); strings.Contains(log, "eyJ") || strings.Contains(log, "long enough") {
		t.Errorf("a token or a secret was logged:\n%s", log)
	}
}
