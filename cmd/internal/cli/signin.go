package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/zonemesh/zonemesh/signal/signin"
)

// SignIn is the flags by which a player says who they are.
type SignIn struct {
	flags                             *Flags
	token, key, email, custom, stored string
}

// AddSignIn adds those flags.
func (f *Flags) AddSignIn() *SignIn {
	s := &SignIn{flags: f}
	f.StringVar(&s.token, "token", "", "a sign-in `TOKEN` to present as it is (or $ZONEMESH_TOKEN)")
	f.StringVar(&s.key, "api-key", "", "sign in to the Firebase project with this `KEY`; anonymously, unless told otherwise")
	f.StringVar(&s.email, "email", "", "with --api-key: sign in as this `ADDRESS`, with $ZONEMESH_EMAIL_PASSWORD")
	f.StringVar(&s.custom, "custom-token", "", "with --api-key: sign in with this custom `TOKEN`")
	f.StringVar(&s.stored, "account", "", "with --api-key: keep the sign-in in this `FILE`, and resume it from there")
	return s
}

// Token signs in if asked to, and returns what mesh.Config.Token takes.
func (s *SignIn) Token(ctx context.Context) (func(context.Context) (string, error), error) {
	switch {
	case s.key != "" && s.token != "", s.email != "" && s.custom != "":
		return nil, s.flags.Misuse("give only one way of signing in")
	case s.key == "" && s.email+s.custom+s.stored != "":
		return nil, s.flags.Misuse("--email, --custom-token and --account need --api-key")
	case s.key == "":
		if s.token == "" {
			s.token = os.Getenv("ZONEMESH_TOKEN")
		}
		return func(context.Context) (string, error) { return s.token, nil }, nil
	}
	account, err := s.signIn(ctx)
	if err == nil && s.stored != "" {
		err = store(s.stored, account.RefreshToken())
	}
	if err != nil {
		return nil, err
	}
	return account.Token, nil
}

func (s *SignIn) signIn(ctx context.Context) (*signin.Account, error) {
	client := signin.Client{APIKey: s.key, Emulator: os.Getenv("FIREBASE_AUTH_EMULATOR_HOST")}
	switch {
	case s.email != "":
		return client.Email(ctx, s.email, os.Getenv("ZONEMESH_EMAIL_PASSWORD"))
	case s.custom != "":
		return client.CustomToken(ctx, s.custom)
	case s.stored != "":
		// An anonymous account can't be had again, so one that fails isn't replaced.
		if saved, err := os.ReadFile(s.stored); err == nil {
			return client.Resume(ctx, strings.TrimSpace(string(saved)))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return client.Anonymous(ctx)
}

// store replaces a file whole, with one that only its owner can read.
func store(path, text string) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".account")
	if err == nil {
		defer os.Remove(f.Name()) //nolint:errcheck // it has usually been renamed
		_, err = fmt.Fprintln(f, text)
		if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
			err = os.Rename(f.Name(), path)
		}
	}
	if err != nil {
		return fmt.Errorf("keeping the sign-in: %w", err)
	}
	return nil
}
