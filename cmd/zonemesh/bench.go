package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/bench"
	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/progress"
)

const benchUsage = `[SCENARIO...] [flags]

Runs the named scenarios, or all but world-10000, with the library's default
settings, and prints each figure beside its baseline and its bar. Names that end in
_bps are bytes a second. A missed bar is marked, and is not a failure of the command.`

func runBench(ctx context.Context, std cli.IO, args []string) error {
	f := cli.NewFlags("zonemesh bench", benchUsage)
	list, asJSON := f.Bool("list", false, "name the scenarios"), f.Bool("json", false, "print one JSON object for each scenario")
	plotDir := f.String("plot", "", "also draw charts in `DIR`")
	if err := f.Parse(std, args, math.MaxInt); err != nil {
		return err
	}
	all, chosen := bench.Scenarios(), []bench.Scenario{}
	for _, name := range f.Args() {
		i := slices.IndexFunc(all, func(s bench.Scenario) bool { return s.Name == name })
		if i < 0 {
			return f.Misuse("there is no scenario %q; --list names them", name)
		}
		chosen = append(chosen, all[i])
	}
	if len(chosen) == 0 {
		chosen = slices.DeleteFunc(all, func(s bench.Scenario) bool { return s.Long && !*list })
	}
	for _, s := range chosen {
		if *list {
			std.Printf("%-13s %s\n", s.Name, s.About)
			continue
		}
		spinner := progress.NewSpinner(std, s.Name)
		metrics, err := s.Run(ctx)
		spinner.Finish()
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		if !*asJSON {
			printTable(std, s, metrics)
		} else if err := printMetrics(std, s, metrics); err != nil {
			return err
		}
	}
	if *plotDir == "" || *list {
		return nil
	}
	bar := progress.New(std, "charts", bench.PlotSteps)
	paths, err := bench.Plot(ctx, *plotDir, bar.Step)
	bar.Finish()
	if err != nil {
		return fmt.Errorf("drawing the charts: %w", err)
	}
	for _, path := range paths {
		std.Warnf("drew %s", path)
	}
	return nil
}

// figure has four significant digits, and no exponent.
func figure(v float64) string {
	if math.Abs(v) >= 1000 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64) // it was just formatted
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func printTable(std cli.IO, s bench.Scenario, metrics bench.Metrics) {
	const row = "  %-37s %10s  %-17s %-7s %s\n"
	std.Printf("%s: %s\n"+row, s.Name, s.About, "", "figure", "bar", "", "baseline")
	for _, m := range metrics {
		var bar, verdict string
		switch {
		case !m.Barred():
		case math.IsInf(m.Least, 0):
			bar = "<= " + figure(m.Most)
		case math.IsInf(m.Most, 0):
			bar = ">= " + figure(m.Least)
		default:
			bar = figure(m.Least) + " to " + figure(m.Most)
		}
		if !m.Met() {
			verdict = "MISSED"
		} else if m.Barred() {
			verdict = "met"
		}
		std.Printf(row, m.Name, figure(m.Value), bar, verdict, m.Baseline)
	}
	std.Printf("\n")
}

func printMetrics(std cli.IO, s bench.Scenario, metrics bench.Metrics) error {
	line := struct {
		Scenario  string             `json:"scenario"`
		Metrics   map[string]float64 `json:"metrics"`
		Baselines map[string]string  `json:"baselines"`
		Missed    []string           `json:"missed"`
	}{s.Name, map[string]float64{}, map[string]string{}, []string{}}
	for _, m := range metrics {
		line.Metrics[m.Name] = m.Value
		if m.Baseline != "" {
			line.Baselines[m.Name] = m.Baseline
		}
		if !m.Met() {
			line.Missed = append(line.Missed, m.Name)
		}
	}
	return json.NewEncoder(std.Out).Encode(line)
}
