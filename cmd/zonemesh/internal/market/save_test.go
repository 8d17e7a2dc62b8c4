package market

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/backup"
	"github.com/zonemesh/zonemesh/entity/filestore"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/world"
)

const room = "market"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openFile(t *testing.T, folder string) *filestore.Store {
	t.Helper()
	store, err := filestore.Open(folder)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

// visit has the owner watch all of a saved room, in the simulator. She doesn't host yet.
func visit(t *testing.T, store entity.Store, owner string, at time.Time) (*meshtest.Sim, *meshtest.Peer) {
	t.Helper()
	w, err := World(world.Players{})
	must(t, err)
	sim := meshtest.New(meshtest.Options{Start: at, MakerOwns: true, Frame: time.Second / 20})
	p, err := sim.JoinAs(meshtest.Account{Player: owner}, mesh.Config{Room: room, World: w, Store: store, NoHost: true}, nil)
	must(t, err)
	for _, z := range w.Zones() {
		must(t, p.Watch(z.Name, true))
	}
	must(t, sim.Settle(time.Minute))
	return sim, p
}

func censusOf(p *meshtest.Peer) Census {
	census := Census{}
	for e := range p.Entities() {
		census.Add(e)
	}
	return census
}

// checkSave demands that each item is in one place once the parcels have arrived, and returns how many had to.
func checkSave(t *testing.T, store entity.Store, owner string, at time.Time) (inEscrow int) {
	t.Helper()
	sim, p := visit(t, store, owner, at)
	inEscrow = Items - len(censusOf(p))
	p.SetHosting(true)
	sim.Run(10 * time.Second)
	must(t, sim.Settle(time.Minute))
	must(t, censusOf(p).Check())
	return inEscrow
}

// keptSave was cut short by a crash. Every later release must open it.
const keptSave = "../../../../testdata/saves/ledgers/market.json"

var aYearOn = time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC)

func TestASaveWithParcelsInEscrowIsImportedWhole(t *testing.T) {
	text, err := os.ReadFile(keptSave)
	must(t, err)
	save, err := backup.Read(bytes.NewReader(text))
	must(t, err)
	store, home := openFile(t, t.TempDir()), entity.Room{Name: room}
	must(t, save.Import(t.Context(), store, home))
	inEscrow := checkSave(t, store, "ada", aYearOn)
	// The parcels have arrived since, and are on their way again.
	must(t, save.Replace(t.Context(), store, home, aYearOn.Add(time.Hour)))
	if again := checkSave(t, store, "ada", aYearOn.Add(2*time.Hour)); inEscrow == 0 || again != inEscrow {
		t.Errorf("%d items were in escrow, and then %d", inEscrow, again)
	}
}
