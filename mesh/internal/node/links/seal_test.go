package links

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"encoding/hex"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// vector returns one from a page of docs/protocol: a name and a colon, and then indented lines of hex.
func vector(t *testing.T, page, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../../../docs/protocol/" + page)
	must(t, err)
	text := strings.ReplaceAll(string(data), "\r", "")
	match := regexp.MustCompile(`(?m)^` + name + `:\n((?:  .*\n)+)`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("%s has no vector %q", page, name)
	}
	decoded, err := hex.DecodeString(regexp.MustCompile(`#.*|\s`).ReplaceAllString(match[1], ""))
	must(t, err)
	return decoded
}

func tunnelVector(t *testing.T, name string) []byte {
	t.Helper()
	return vector(t, "tunnels.md", name)
}

func expectTunnelVector(t *testing.T, name string, got []byte) {
	t.Helper()
	if want := tunnelVector(t, name); string(got) != string(want) {
		t.Errorf("vector %s:\nthe page has %x\nthe code has %x", name, want, got)
	}
}

// documentedSeal returns the seal of one side, "a" or "b", after checking the steps that lead to it.
func documentedSeal(t *testing.T, side, other string) *seal {
	t.Helper()
	secret, err := ecdh.X25519().NewPrivateKey(tunnelVector(t, side+"-private"))
	must(t, err)
	expectTunnelVector(t, side+"-public", secret.PublicKey().Bytes())
	theirs, err := ecdh.X25519().NewPublicKey(tunnelVector(t, other+"-public"))
	must(t, err)
	common, err := secret.ECDH(theirs)
	must(t, err)
	expectTunnelVector(t, "shared-secret", common)
	s, err := agree(secret, hex.EncodeToString(theirs.Bytes()))
	must(t, err)

	// A seal doesn't give up its key, so the page's is tried on something that it has sealed.
	block, err := aes.NewCipher(tunnelVector(t, "key-"+side+"-to-"+other))
	must(t, err)
	documented, err := cipher.NewGCM(block)
	must(t, err)
	first := nonce(controlChannel, 0)
	if _, err := documented.Open(nil, first, s.out.Seal(nil, first, nil, nil), nil); err != nil {
		t.Errorf("the page has the wrong key from %s to %s", side, other)
	}
	return s
}

func TestTheTunnelVectorsAreWhatASealMakes(t *testing.T) {
	a := documentedSeal(t, "a", "b")
	b := documentedSeal(t, "b", "a")
	idA := peer.ID(vector(t, "tickets.md", "a-id"))
	idB := peer.ID(vector(t, "tickets.md", "b-id"))

	profile := &wire.Carried{Onward: true, Peer: idB, Op: wire.OpData, Body: a.closeControl(tunnelVector(t, "control-plain"))}
	expectTunnelVector(t, "control-carried", wire.Append(nil, profile))
	opened, _ := b.openControl(profile.Body)
	expectTunnelVector(t, "control-plain", opened)

	ack := &wire.Carried{Onward: true, Peer: idA, Op: wire.OpData, Body: b.closeControl(tunnelVector(t, "ack-plain"))}
	expectTunnelVector(t, "ack-carried", wire.Append(nil, ack))

	a.closeDatagram(nil) // the vector is the second
	beat := &wire.Carried{Onward: true, Peer: idB, Body: a.closeDatagram(tunnelVector(t, "datagram-plain"))}
	expectTunnelVector(t, "datagram-carried", wire.AppendCarried(nil, beat))
	opened, err := b.openDatagram(beat.Body)
	must(t, err)
	expectTunnelVector(t, "datagram-plain", opened)
}
