package site

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
)

// demoPackage is plaza, from the top of the library's module.
const demoPackage = "./cmd/plaza"

// Source is a main package, as the go command would be given it in a folder. An empty Dir is the current one.
type Source struct{ Dir, Package string }

// Demo returns the source of plaza. Away from a checkout, that is the release which this program was installed from.
func Demo(ctx context.Context) (Source, error) {
	build, hasBuildInfo := debug.ReadBuildInfo()
	if _, err := os.Stat(demoPackage); err == nil || !hasBuildInfo {
		return Source{Package: demoPackage}, nil
	}
	return demoIn(ctx, build.Main)
}

func demoIn(ctx context.Context, release debug.Module) (Source, error) {
	name := release.Path + "@" + release.Version
	// With -json, a failure to download is told in the output.
	out, runErr := goCommand(ctx, "", "mod", "download", "-json", name).Output()
	var download struct{ Dir, Error string }
	if err := json.Unmarshal(out, &download); err != nil && runErr != nil {
		download.Error = runErr.Error()
	}
	if download.Dir == "" {
		return Source{}, fmt.Errorf("can't get plaza from %s: %s; run this in a checkout, or name your own game's main package", name, download.Error)
	}
	return Source{Dir: download.Dir, Package: demoPackage}, nil
}
