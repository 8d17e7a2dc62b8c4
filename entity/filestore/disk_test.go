//go:build integration

package filestore

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/zonemesh/zonemesh/entity"
)

func TestAFullDiskLosesNothingAndSavingGoesOnOnceThereIsRoom(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=512k"); err != nil {
		t.Fatalf("mounting a small disk takes root: %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, 0)) })
	ballast := filepath.Join(dir, "ballast")
	must(t, os.WriteFile(ballast, make([]byte, 384<<10), 0o600))
	full := func(err error) bool {
		return errors.Is(err, syscall.ENOSPC) && strings.Contains(err.Error(), "the disk is full")
	}

	s, saved := open(t, dir), 0
	var err error
	for ; err == nil; saved++ {
		err = s.Save(t.Context(), home, []entity.Filed{loot(saved, 1000)})
	}
	saved--
	if !full(err) || saved == 0 {
		t.Fatalf("after %d records: %v", saved, err)
	}
	if _, err := Open(filepath.Join(dir, "another")); !full(err) {
		t.Errorf("making another: %v", err)
	}
	must(t, s.Close())
	if s = open(t, dir); len(hall(t, s)) != saved {
		t.Errorf("%d of %d records are there", len(hall(t, s)), saved)
	}
	must(t, os.Remove(ballast))
	must(t, s.Save(t.Context(), home, []entity.Filed{loot(saved, 1000)}))
}
