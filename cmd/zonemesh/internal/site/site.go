// Package site builds a game for the browser, and the page that loads it.
package site

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// The files of a site. The game's name doesn't end in .gz, because some hosts would then
// have the browser unpack it, and others wouldn't.
const (
	pageFile    = "index.html"
	runtimeFile = "wasm_exec.js"
	packedFile  = "game.bin"
	plainFile   = "game.wasm"
)

// marker is how a page of ours is told from someone's own.
const marker = `<meta name="generator" content="zonemesh web">`

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New(pageFile).Parse(pageSource))

// page is what the template is given.
type page struct {
	Title string
	// Runtime and Game are relative URLs, which change with what the files hold.
	Runtime, Game string
	Size          int
	// Signaler is set in a static site, whose game is packed. Without it the page's own server is the signaler.
	Signaler string
}

// Build is a game that has been compiled.
type Build struct {
	title         string
	game, runtime []byte
}

// Compile builds a main package for js/wasm.
func Compile(ctx context.Context, source Source) (*Build, error) {
	dir, err := os.MkdirTemp("", "zonemesh-web")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is temporary
	about, err := goTool(ctx, source.Dir, "list", "-f", "{{.Name}} {{.ImportPath}}", "--", source.Package)
	if err != nil {
		return nil, err
	}
	importPath, isMain := strings.CutPrefix(about, "main ")
	if !isMain {
		return nil, fmt.Errorf("%s is not a main package", source.Package)
	}
	output := filepath.Join(dir, plainFile)
	// The browser speaks HTTP/2 itself.
	if _, err := goTool(ctx, source.Dir, "build", "-tags=nethttpomithttp2", "-trimpath", "-ldflags=-s", "-o", output, "--", source.Package); err != nil {
		return nil, err
	}
	root, err := goTool(ctx, source.Dir, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	b := &Build{title: path.Base(importPath)}
	if b.game, err = os.ReadFile(output); err != nil {
		return nil, err
	}
	b.runtime, err = os.ReadFile(filepath.Join(root, "lib", "wasm", runtimeFile))
	return b, err
}

// goCommand returns the go command for js/wasm.
func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOOS=js", "GOARCH=wasm")
	return cmd
}

// goTool runs it, and returns what it prints.
func goTool(ctx context.Context, dir string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := goCommand(ctx, dir, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s failed: %w; run this in the game's module, and name its main package\n%s", args[0], err, complaints.String())
	}
	return strings.TrimSpace(string(out)), nil
}

func (b *Build) page(gameFile string, game []byte, signaler string) ([]byte, error) {
	versioned := func(name string, content []byte) string {
		return fmt.Sprintf("%s?v=%.6x", name, sha256.Sum256(content))
	}
	var out bytes.Buffer
	err := pageTemplate.Execute(&out, page{
		Title:    b.title,
		Runtime:  versioned(runtimeFile, b.runtime),
		Game:     versioned(gameFile, game),
		Size:     len(game),
		Signaler: signaler,
	})
	return out.Bytes(), err
}

// Mount serves the game beside a signaler.
func (b *Build) Mount(routes *http.ServeMux) error {
	index, err := b.page(plainFile, b.game, "")
	if err != nil {
		return err
	}
	serve := func(route, name string, content []byte) {
		routes.HandleFunc("GET /"+route, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-cache")
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
		})
	}
	serve("{$}", pageFile, index)
	serve(runtimeFile, runtimeFile, b.runtime)
	serve(plainFile, plainFile, b.game)
	return nil
}

// CheckFolder refuses one whose index.html is not from an earlier build.
func CheckFolder(dir string) error {
	name := filepath.Join(dir, pageFile)
	existing, err := os.ReadFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("can't write a site into %s: %w", dir, err)
	case !bytes.Contains(existing, []byte(marker)):
		return fmt.Errorf("%s was not written by zonemesh web, and would be lost; name another folder", name)
	}
	return nil
}

// Write makes a static site, and returns its size in bytes. The page unpacks the game
// itself, since few static hosts compress WebAssembly.
func (b *Build) Write(dir, signaler string) (size int, err error) {
	var packed bytes.Buffer
	packer, _ := zlib.NewWriterLevel(&packed, zlib.BestCompression) // the level is valid
	_, err = packer.Write(b.game)
	if err = errors.Join(err, packer.Close()); err != nil {
		return 0, err
	}
	index, err := b.page(packedFile, packed.Bytes(), signaler)
	if err != nil {
		return 0, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	for name, content := range map[string][]byte{pageFile: index, runtimeFile: b.runtime, packedFile: packed.Bytes()} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return 0, err
		}
		size += len(content)
	}
	return size, nil
}
