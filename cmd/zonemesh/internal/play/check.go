package play

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/picture"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/mesh/world"
)

const checkUsage = `MAP [flags]

Loads a Tiled map or a .world, and lists its zones and entities or else every problem in it.
It also lists the objects that are neither, and warns of what looks like a slip.`

type checkReport struct {
	Hash     string          `json:"hash"`
	Zones    []checkedZone   `json:"zones"`
	Entities []checkedEntity `json:"entities"`
	Others   []otherObject   `json:"others"`
	Warnings []string        `json:"warnings"`
}

type checkedZone struct {
	Name string `json:"name"`
}

type checkedEntity struct {
	ID    string  `json:"id"`
	Class string  `json:"class"`
	Zone  string  `json:"zone"`
	X     float64 `json:"x"`
	Y     float64 `json:"y"`
}

func (g Game) runCheck(_ context.Context, std cli.IO, args []string) error {
	f := cli.NewFlags(g.Program+" check", checkUsage)
	asJSON := f.Bool("json", false, "print one JSON object")
	project := addProject(f)
	pictureFile := f.String("picture", "", "draw the zones, entities and connections to this `FILE`.png")
	var setup string
	if g.Generate != nil {
		f.StringVar(&setup, "setup", "", "in place of a map, check the world that this `TEXT` generates")
	}
	if err := f.Parse(std, args, 1); err != nil {
		return err
	}
	path := f.Arg(0)
	switch {
	case path == "" && g.World == nil && g.Generate == nil:
		return f.Misuse("name the map to check")
	case *pictureFile != "" && !strings.EqualFold(filepath.Ext(*pictureFile), ".png"):
		return f.Misuse("--picture writes a PNG, so the file's name must end in .png")
	}
	m, err := g.subject(path, *project, setup)
	if err != nil {
		return err
	}

	report := g.report(m)
	if path != "" && *project == "" {
		report.Warnings = append(report.Warnings, unnamedProjects(path)...)
	}
	if *pictureFile != "" {
		warnings, err := writePicture(*pictureFile, m)
		if err != nil {
			return err
		}
		report.Warnings = append(report.Warnings, warnings...)
	}
	for _, warning := range report.Warnings {
		std.Warnf("%s: warning: %s", g.Program, warning)
	}
	if *asJSON {
		return json.NewEncoder(std.Out).Encode(report)
	}
	return report.print(std.Out, m.World)
}

// subject returns what is to be checked. A world that isn't from a file has no layers.
func (g Game) subject(path, project, setup string) (*tiled.Map, error) {
	switch {
	case path != "":
		return g.Load(path, project)
	case g.Generate == nil:
		return &tiled.Map{World: g.World}, nil
	}
	w, err := g.Generate(setup)
	return &tiled.Map{World: w}, err
}

func (g Game) report(m *tiled.Map) checkReport {
	report := checkReport{Hash: m.World.Hash(), Entities: []checkedEntity{}, Others: otherObjects(m), Warnings: []string{}}
	for _, z := range m.World.Zones() {
		report.Zones = append(report.Zones, checkedZone{z.Name})
	}
	for e := range m.World.Entities() {
		report.Entities = append(report.Entities, checkedEntity{e.ID, e.Class.Name, e.Zone, millimetres(e.Pos.X), millimetres(e.Pos.Y)})
	}
	report.Warnings = append(report.Warnings, m.Warnings...)
	report.Warnings = append(report.Warnings, g.misspeltClasses(m.World, report.Others)...)
	report.Warnings = append(report.Warnings, misspeltProperties(m)...)
	return report
}

func (r checkReport) print(out io.Writer, w *world.World) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(format string, args ...any) {
		_, _ = fmt.Fprintf(table, format+"\n", args...) // Flush reports a failed write
	}
	for z, zone := range w.Zones() {
		line("zone %s", zone.Name)
		for _, e := range w.Placed(z) {
			line("  %s\t%s\tat %g, %g", e.ID, e.Class.Name, millimetres(e.Pos.X), millimetres(e.Pos.Y))
		}
	}
	if len(r.Others) > 0 {
		line("not shared, and left to the game")
	}
	for _, group := range byClass(r.Others) {
		line("  %s\t%s", describeClass(group[0].Class), listObjects(group))
	}
	line("The map is valid. Zones: %d. Entities: %d. Hash: %s", len(r.Zones), len(r.Entities), r.Hash)
	return table.Flush()
}

func writePicture(path string, m *tiled.Map) (warnings []string, err error) {
	drawn, warnings, err := picture.Draw(m)
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, drawn); err != nil {
		return nil, err
	}
	return warnings, os.WriteFile(path, encoded.Bytes(), 0o666)
}
