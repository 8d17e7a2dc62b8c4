package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/filestore"
	"github.com/zonemesh/zonemesh/entity/firestore"
)

// source is the flags that name a store: a directory, or else a project.
type source struct {
	dir, project string
	signIn       *cli.SignIn
}

type openStore interface {
	entity.ListingStore
	io.Closer
}

// checkExists keeps an export from making an empty store in a mistyped directory.
func (s source) checkExists() error {
	if s.dir == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Join(s.dir, filestore.FileName)); err != nil {
		return fmt.Errorf("there are no saves in %s: %w", s.dir, err)
	}
	return nil
}

func (s source) open(ctx context.Context) (openStore, error) {
	if s.dir != "" {
		return filestore.Open(s.dir)
	}
	token, err := s.signIn.Token(ctx)
	if err != nil {
		return nil, err
	}
	return firestore.Open(firestore.Config{Project: s.project, Token: token, Emulator: os.Getenv("FIRESTORE_EMULATOR_HOST")})
}
