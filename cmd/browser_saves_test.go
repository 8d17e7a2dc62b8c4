//go:build integration

package cmd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// testPage runs a Go test binary, and shows what that prints.
const testPage = `<meta charset="utf-8"><script src="wasm_exec.js"></script><pre id="out"></pre><script>
	fs.writeSync = (_, bytes) => (out.append(new TextDecoder().decode(bytes)), bytes.length);
	const go = new Go();
	go.argv = ["test", "-test.v"];
	go.exit = status => out.append("exit status " + status);
	WebAssembly.instantiateStreaming(fetch("test.wasm"), go.importObject).then(wasm => go.run(wasm.instance));
</script>`

func TestTheBrowsersStorePassesItsTestsInChromium(t *testing.T) {
	n := newInternet(t)
	n.hostSite()
	root, err := buildSite()
	must(t, err)
	dir := filepath.Join(root, "store")
	compile := exec.CommandContext(t.Context(), "go", "test", "-c", "-o", filepath.Join(dir, "test.wasm"), "../entity/indexeddb")
	compile.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	goroot, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	must(t, err)
	loader, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(goroot)), "lib", "wasm", "wasm_exec.js"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "wasm_exec.js"), loader, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte(testPage), 0o600))

	page := n.neighbour().chromium().open(framedURL + "store/")
	said := page.awaitText("document.body?.innerText", "exit status")
	if !strings.Contains(said, "--- PASS: TestItKeepsTheContract") || !strings.Contains(said, "exit status 0") {
		t.Error(strings.ReplaceAll(said, `\n`, "\n"))
	}
}

// storedRecords is a script that gives all that plaza's page has saved.
const storedRecords = `new Promise(done => {
	indexedDB.open("plaza").onsuccess = opened => {
		const db = opened.target.result;
		db.transaction("records").objectStore("records").getAll().onsuccess = read => done(read.target.result.join());
		db.close();
	};
})`

func TestARoomIsAllThereAfterItsPageIsReloaded(t *testing.T) {
	n := newInternet(t)
	n.hostSite()
	n.signaler("--origin", secondIP+":8000")
	page := n.neighbour().chromium().open(siteURL + "?name=ada&room=den")
	page.awaitText("location.search", "?room=DEN")
	desktop := n.neighbour()
	guest := desktop.onPlaza("den")
	guest.until("ada", seeing(1))
	guest.does("lounge-door Open")
	guest.does("lounge-door Lock")
	page.awaitText(storedRecords, `\"locked\"`)
	guest.kill()

	page.eval("window.isOld = true")
	page.call(page.session, "Page.reload", "{}")
	page.awaitText(`window.isOld ? "" : "reloaded"`, "reloaded")
	desktop.onPlaza("den").until("the door as it was left", func(s botState) bool {
		return s.has("lounge-door", "open", "true") && s.has("lounge-door", "locked", "true")
	})
	page.shoot("reloaded")
}
