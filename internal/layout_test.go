// Package internal_test holds the module's layout to its rules.
package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/zonemesh/zonemesh/"

const (
	pure       = `^(motion|zone|entity|internal/(backoff|directory|effects|lobby|newest|outputid|portable|signaling|spawnid|ticket)|mesh/(peer|world|netem|stats|internal/(bottleneck|filing|ledger|migrate|ordered|problem|quota|sctp|stamps)|internal/sampling|internal/node.*))$`
	ebitengine = `^github.com/hajimehoshi/ebiten`
	firebase   = `^(firebase.google.com|cloud.google.com|google.golang.org)/`
)

// A ban forbids packages to import, or to link at any remove, some others.
var bans = []struct {
	packages, banned, except string
	linked                   bool
	reason                   string
}{
	{packages: pure, banned: `.`, reason: "a pure package has no goroutine, clock, network or global randomness",
		except: pure + `|^(bytes|cmp|context|crypto/(aes|cipher|ecdh|ed25519|hkdf|hmac|sha256|subtle)|encoding/.*|errors|fmt|hash/.*|iter|maps|math|math/rand/v2|regexp|slices|sort|strconv|strings|time|unicode.*|golang.org/x/text/unicode/norm|github.com/fxamacker/cbor/v2)$`},
	{packages: `^mesh/internal/node/`, banned: `^mesh/internal/node`, except: `/(state|wire)$`, reason: "a part of the node reads the state and posts events, and calls no other part"},
	{packages: `^mesh/internal/node/wire$`, banned: `^mesh/internal/(node|quota|sctp)`, reason: "it is only bytes"},
	{packages: `^(mesh|game|cmd/(plaza|zonemesh))`, banned: firebase, linked: true, reason: "game clients and bots stay small, and hold no server credentials"},
	{packages: `^(signal|cmd/signaler)`, banned: `^github.com/pion/webrtc|` + ebitengine, linked: true, reason: "the signaler only brokers offers"},
	{packages: `^(mesh|cmd/zonemesh|game/(headless|internal/(.*rules|arena)))`, banned: ebitengine, linked: true, reason: "headless code runs where there is no display"},
	{packages: `^(mesh|entity$|game)`, banned: `^go.etcd.io/bbolt`, linked: true, reason: "only a game that uses a store links it"},
	{packages: `^(mesh|game|cmd/signaler)`, banned: `^github.com/(huin|jackpal|libp2p)/|^golang.org/x/crypto/acme`, linked: true, reason: "only a program that hosts links what that takes"},
	{packages: `^entity/`, banned: `^firebase.google.com`, linked: true, reason: "a store in a game has the player's token, and no admin's SDK"},
	{packages: `^(game|cmd)/`, banned: `^(internal|(mesh|signal)/internal)/`, reason: "games and tools use only what an outside module could"},
}

type pkg struct {
	name, dir            string
	imports, deps, files []string
}

func list(t *testing.T) (packages []pkg) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}}|{{.Dir}}|{{join .Imports " "}}|{{join .Deps " "}}|{{join .GoFiles " "}}`, "../...")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		f := strings.Split(line, "|")
		packages = append(packages, pkg{f[0], f[1], strings.Fields(f[2]), strings.Fields(f[3]), strings.Fields(f[4])})
		// Reading the files is what tells the test cache to run this again when they change.
		if _, err := os.ReadDir(f[1]); err != nil {
			t.Fatal(err)
		}
	}
	return packages
}

// syntax yields every node of a package's source, tests aside, and where to find its position.
func syntax(t *testing.T, p pkg) iter.Seq2[ast.Node, *token.FileSet] {
	t.Helper()
	return func(yield func(ast.Node, *token.FileSet) bool) {
		files := token.NewFileSet()
		for _, name := range p.files {
			file, err := parser.ParseFile(files, filepath.Join(p.dir, name), nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if !yield(node, files) {
					return
				}
			}
		}
	}
}

func matches(pattern, s string) bool {
	return pattern != "" && regexp.MustCompile(pattern).MatchString(s)
}

func TestTheImportGraphKeepsItsBans(t *testing.T) {
	packages := list(t)
	for _, ban := range bans {
		applies, banned := 0, regexp.MustCompile(ban.banned)
		for _, p := range packages {
			if !matches(ban.packages, p.name) {
				continue
			}
			applies++
			uses := p.imports
			if ban.linked {
				uses = p.deps
			}
			for _, used := range uses {
				if banned.MatchString(used) && !matches(ban.except, used) {
					t.Errorf("%s uses %s, but %s", p.name, used, ban.reason)
				}
			}
		}
		if applies == 0 {
			t.Errorf("no package matches %s", ban.packages)
		}
	}
}

// Packages time, rand and context are allowed for their types, so their use is checked too.
func TestPurePackagesUseNoGoroutineClockOrGlobalRandomness(t *testing.T) {
	allowed := map[string][]string{
		"time":    {"Duration", "Time", "Unix", "Microsecond", "Millisecond", "Second", "Minute", "Hour"},
		"rand":    {"Rand"},
		"context": {"Context"},
	}
	for _, p := range list(t) {
		if !matches(pure, p.name) {
			continue
		}
		for node, files := range syntax(t, p) {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%v starts a goroutine", files.Position(node.Pos()))
			case *ast.SelectorExpr:
				if from, ok := node.X.(*ast.Ident); ok && allowed[from.Name] != nil && !slices.Contains(allowed[from.Name], node.Sel.Name) {
					t.Errorf("%v uses %s.%s", files.Position(node.Pos()), from.Name, node.Sel.Name)
				}
			}
		}
	}
}

// The ban on imports keeps a part from naming another. An interface, or a function
// that it keeps, would let the node hand it one all the same.
func TestNoPartOfTheNodeCanBeHandedAnother(t *testing.T) {
	allowed := []string{
		"mesh/internal/node/links.Driver", // the network
		"mesh/internal/node/state.Event",  // these two are sums of plain data
		"mesh/internal/node/wire.Message",
		"mesh/internal/node/wire.list", // a table of codecs, which nothing outside can fill
	}
	for _, p := range list(t) {
		if !matches(`^mesh/internal/node/`, p.name) {
			continue
		}
		for node, files := range syntax(t, p) {
			if spec, is := node.(*ast.TypeSpec); is && !slices.Contains(allowed, p.name+"."+spec.Name.Name) && isCallable(spec.Type) {
				t.Errorf("%v: %s is or holds an interface or a function; read the state, or post an event", files.Position(spec.Pos()), spec.Name)
			}
		}
	}
}

func isCallable(typ ast.Expr) bool {
	for node := range ast.Preorder(typ) {
		switch node := node.(type) {
		case *ast.InterfaceType, *ast.FuncType:
			return true
		case *ast.Ident:
			if node.Name == "any" {
				return true
			}
		}
	}
	return false
}

func TestTheArchitecturePageListsThePartsInTheOrderThatTheyRun(t *testing.T) {
	find := func(path, pattern string) (found []string) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
			found = append(found, string(match[1]))
		}
		return found
	}
	running := find("../mesh/internal/node/node.go", `(?m)^\t\t(?:n\.)?(\w+)(?:\.New\(.*\))?,$`)
	listed := find("../docs/architecture.md", "(?m)^\\| \\d+ \\| `(\\w+)` \\|")
	if len(running) == 0 || !slices.Equal(listed, running) {
		t.Errorf("the page lists %v, and the node runs %v", listed, running)
	}
}
