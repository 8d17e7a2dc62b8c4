package firestore

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Config says whose Firestore to use, and as whom.
type Config struct {
	// Project is the Firebase project's ID.
	Project string
	// Token returns the player's ID token, as signin.Account.Token does. It is
	// called for each request.
	Token func(context.Context) (string, error)
	// Emulator, unless empty, is the HOST:PORT of an emulator to use instead of Google.
	Emulator string
}

// Open returns a store, which connects when it is first used.
func Open(cfg Config) (*Store, error) {
	if cfg.Project == "" || cfg.Token == nil {
		return nil, errors.New("a Firestore store needs the project's ID and the player's token")
	}
	address, transport := "firestore.googleapis.com:443", credentials.NewTLS(&tls.Config{})
	if cfg.Emulator != "" {
		address, transport = cfg.Emulator, insecure.NewCredentials()
	}
	// By default it would wait up to two minutes to reconnect after an outage.
	reconnect := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 10 * time.Second}
	reconnect.Backoff.MaxDelay = 5 * time.Second
	// Given a connection, the client looks for no credentials of its own.
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(player(cfg)), grpc.WithConnectParams(reconnect))
	if err != nil {
		return nil, err
	}
	db, err := firestore.NewClient(context.Background(), cfg.Project, option.WithGRPCConn(conn))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &Store{db: db, cfg: &cfg}, nil
}

// player puts the player's token on each request.
type player Config

func (p player) RequireTransportSecurity() bool { return p.Emulator == "" }

func (p player) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token, err := p.Token(ctx)
	if token == "" {
		return nil, err
	}
	return map[string]string{"authorization": "Bearer " + token}, err
}
