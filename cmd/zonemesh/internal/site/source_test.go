package site

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"testing/fstest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// publish makes a module with a cmd/plaza the only one that the go command can download.
func publish(t *testing.T) debug.Module {
	t.Helper()
	const goMod = "module example.com/demo\n"
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	for name, text := range map[string]string{"go.mod": goMod, "cmd/plaza/main.go": "package main\n\nfunc main() {}\n"} {
		file, err := zipper.Create("example.com/demo@v1.0.0/" + name)
		must(t, err)
		_, err = file.Write([]byte(text))
		must(t, err)
	}
	must(t, zipper.Close())
	proxy := t.TempDir()
	must(t, os.CopyFS(filepath.Join(proxy, "example.com", "demo", "@v"), fstest.MapFS{
		"v1.0.0.info": {Data: []byte(`{"Version": "v1.0.0"}`)},
		"v1.0.0.mod":  {Data: []byte(goMod)},
		"v1.0.0.zip":  {Data: archive.Bytes()},
	}))
	t.Setenv("GOPROXY", "file:///"+strings.TrimPrefix(filepath.ToSlash(proxy), "/"))
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOFLAGS", "-modcacherw")
	return debug.Module{Path: "example.com/demo", Version: "v1.0.0"}
}

func TestAwayFromACheckoutTheDemoIsBuiltFromItsRelease(t *testing.T) {
	release := publish(t)
	t.Chdir(t.TempDir())
	source, err := demoIn(t.Context(), release)
	must(t, err)
	build, err := Compile(t.Context(), source)
	must(t, err)
	if build.title != "plaza" || !bytes.HasPrefix(build.game, []byte("\x00asm")) {
		t.Errorf("it built %q, which starts with %.4q", build.title, build.game)
	}

	release.Version = "v1.0.1"
	if _, err := demoIn(t.Context(), release); err == nil || !strings.Contains(err.Error(), "example.com/demo@v1.0.1") {
		t.Errorf("a release that can't be had gave %v", err)
	}
}
