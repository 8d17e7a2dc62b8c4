package tiled_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/zonemesh/zonemesh/mesh/tiled"
)

func TestAFilesControlCharactersAreEscapedInErrors(t *testing.T) {
	for name, text := range map[string]string{
		"a.world": `{"patterns":[{"regexp":"(\u001b[31m]\nred"}]}`,
		"b.tmj":   `{"tilesets":[{"tileproperties":{"\u001b[31m":{}}}]}`,
		"c.tmx":   "<map><a\u009b/></map>",
	} {
		_, err := files{name: text}.load(name, tiled.Options{})
		if err == nil || strings.ContainsFunc(err.Error(), unicode.IsControl) {
			t.Errorf("%s: %q", name, err)
		}
	}
}

func TestAWorldWarnsOfEachCauseOnce(t *testing.T) {
	folder := files{"w.world": `{"patterns":[{"regexp":"(\\d+)-(\\d+)\\.tmx","multiplierX":64}]}`}
	for i := range 110 {
		folder[fmt.Sprintf("%d-0.tmx", i)] = square(`<object id="1"><text>hello</text></object>`)
	}
	folder["999-0.tmx"] = `<map width="4" height="4" tilewidth="16" tileheight="16"><tileset firstgid="1" tilecount="48"/><objectgroup><object id="1" gid="48"/><object id="2" gid="49"/></objectgroup></map>`
	got := folder.mustLoad(t, "w.world", tiled.Options{}).Warnings
	if len(got) != 2 || !strings.Contains(got[0], "and 109 more") || !strings.Contains(got[1], `object "2": its tile is in none`) {
		t.Errorf("it warns of %q", got)
	}
	folder["0-0.tmx.meta"] = "guid: 1"
	_, err := folder.load("w.world", tiled.Options{})
	expectError(t, err, "0-0.tmx.meta", "end the pattern with $")
}
