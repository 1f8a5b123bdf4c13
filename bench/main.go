// Command bench measures Sluice's speed and memory targets, each as a ratio between two things run side by side.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
)

// settings are the flags that all benchmarks share.
type settings struct {
	sluice   string
	released string
	scale    float64
	rounds   int
	stores   []string
}

var benchmarks = map[string]func(context.Context, settings, *scorecard) error{
	"pipeline": pipeline,
	"reports":  reports,
	"private":  privateReports,
	"large":    large,
	"life":     life,
	"load":     load,
	"levels":   levels,
	"recoding": recoding,
	"catalog":  catalogScale,
	"chains":   chains,
	"clients":  clients,
	"streams":  streams,
	"commits":  commits,
	"tenfold":  tenfold,
	"steps":    manySteps,
	"vault":    vault,
	"tracing":  traceTPC,
	"tpch":     tpch,
	"wide":     wide,
	"wire":     wire,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var s settings
	flag.StringVar(&s.sluice, "sluice", "bin/sluice", "the binary to measure")
	flag.StringVar(&s.released, "released", "bin/sluice", "the binary that `wire` is measured beside")
	flag.Float64Var(&s.scale, "scale", 1, "the share of the full size; targets are judged only at 1")
	flag.IntVar(&s.rounds, "rounds", 5, "how often each side runs")
	s.stores = []string{"sqlite", "neo4j"}
	flag.Func("store", "measure only this `store`: sqlite or neo4j", func(name string) error {
		if name != "sqlite" && name != "neo4j" {
			return errors.New("use sqlite or neo4j")
		}
		s.stores = []string{name}
		return nil
	})
	script := flag.String("duckdb", "", "run this SQL `file` in DuckDB, and exit")
	flag.Parse()
	if *script != "" {
		return runScript(ctx, *script)
	}
	if s.scale <= 0 || s.rounds < 1 {
		return errors.New("-scale and -rounds must be positive")
	}
	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(benchmarks))
	}
	card := &scorecard{judged: s.scale == 1}
	for _, name := range names {
		benchmark, ok := benchmarks[name]
		if !ok {
			return fmt.Errorf("there is no benchmark %q; use one of %v", name, slices.Sorted(maps.Keys(benchmarks)))
		}
		fmt.Printf("\n%s\n", name)
		if err := benchmark(ctx, s, card); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if card.missed {
		return errors.New("a target was missed")
	}
	return nil
}

// scorecard prints ratios beside their targets.
type scorecard struct{ judged, missed bool }

// ratio prints ours/reference, which meets its target if it is no greater than most.
func (c *scorecard) ratio(what, unit string, ours, reference, most float64) {
	verdict := "met"
	switch {
	case !c.judged:
		verdict = "not judged at this size"
	case ours > most*reference:
		verdict = "MISSED"
		c.missed = true
	}
	fmt.Printf("  %-32s %9.3f / %9.3f %-3s = %5.2f, at most %.2f: %s\n",
		what, ours, reference, unit, ours/reference, most, verdict)
}

// none prints a count of failures, whose target is zero at any scale.
func (c *scorecard) none(what string, failures []error) {
	if len(failures) == 0 {
		fmt.Printf("  %-32s 0: met\n", what)
		return
	}
	c.missed = true
	fmt.Printf("  %-32s %d: MISSED, first with: %v\n", what, len(failures), failures[0])
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
