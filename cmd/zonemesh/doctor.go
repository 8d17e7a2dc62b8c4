package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/progress"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/doctor"
)

const doctorUsage = `--signaler URL [flags]

Says whether and how this machine can connect. It checks the signaler, the clock,
the kind of NAT, and the STUN and TURN servers that the signaler names. The exit
status is 1 if a check failed; a warning is no failure.`

func runDoctor(ctx context.Context, std cli.IO, args []string) error {
	var cfg mesh.Config
	f := cli.NewFlags("zonemesh doctor", doctorUsage)
	f.StringVar(&cfg.Signaler, "signaler", "", "the signaler's base `URL`")
	f.StringVar(&cfg.Game, "game", "plaza", "the `NAME` of the game to be admitted as")
	asJSON, signIn := f.Bool("json", false, "print one JSON object"), f.AddSignIn()
	err := f.Parse(std, args, 0, "signaler")
	if err == nil {
		cfg.Token, err = signIn.Token(ctx)
	}
	if err != nil {
		return err
	}
	spinner := progress.NewSpinner(std, "checking")
	report := doctor.Examine(ctx, cfg)
	spinner.Finish()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if *asJSON {
		err = json.NewEncoder(std.Out).Encode(report)
	} else {
		for _, finding := range report.Findings {
			std.Printf("%-8s %-9s %s\n", finding.Status, finding.Check, finding.Summary)
			if finding.Remedy != "" {
				std.Printf("%18s %s\n", "", finding.Remedy)
			}
		}
		std.Printf("\n%s\n", report.Verdict)
	}
	if err == nil && report.Failed() {
		return errors.New("a check failed; the report gives the remedy")
	}
	return err
}
