package internal_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, pattern ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join(pattern...)) // the patterns are sound
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = strings.ReplaceAll(string(data), "\r", "")
	}
	return texts
}

func pages(t *testing.T) map[string]string {
	texts := read(t, "..", "docs", "*.md")
	maps.Copy(texts, read(t, "..", "docs", "protocol", "*.md"))
	maps.Copy(texts, read(t, "..", "README.md"))
	return texts
}

func words(s string) string { return strings.Join(strings.Fields(s), " ") }

// A snippet is a whole program, or else an excerpt of something that is compiled.
func TestEverySnippetInTheDocsCompiles(t *testing.T) {
	var source strings.Builder
	for _, p := range list(t) {
		for _, text := range read(t, p.dir, "*.go") {
			source.WriteString(words(regexp.MustCompile(`(?m)^//\t.*`).ReplaceAllString(text, "")))
		}
	}
	snippets := 0
	for page, text := range pages(t) {
		for _, match := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			snippet, file := match[1], filepath.Join(t.TempDir(), "main.go")
			snippets++
			if !strings.HasPrefix(snippet, "package ") {
				if !strings.Contains(source.String(), words(snippet)) {
					t.Errorf("%s has code that no Go file does:\n%s", page, snippet)
				}
			} else if err := os.WriteFile(file, []byte(snippet), 0o600); err != nil {
				t.Fatal(err)
			} else if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", os.DevNull, file).CombinedOutput(); err != nil {
				t.Errorf("%s: %s", page, out)
			}
		}
	}
	if snippets == 0 {
		t.Error("none was found")
	}
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	for page, text := range pages(t) {
		text = regexp.MustCompile("(?s)```.*?```").ReplaceAllString(text, "") // a call of a generic function looks like a link
		for _, link := range regexp.MustCompile(`(?:\]\(|src=")([^:#)"]*)(?:#([\w-]+))?[)"]`).FindAllStringSubmatch(text, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			linked, exists := read(t, target)[target]
			if !exists || link[2] != "" && !matches(`(?mi)^#+ `+strings.ReplaceAll(link[2], "-", ".")+`$`, linked) {
				t.Errorf("%s links to %s", page, link[0])
			}
		}
	}
}
