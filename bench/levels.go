package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/sluice-data/sluice/internal/publicdata"
)

// levels times the search for levels on Adult beside trying every combination. The search is internal
// to the executor, so its package has the two as Go benchmarks. Each checks that it reaches ARX's optimum.
func levels(ctx context.Context, s settings, card *scorecard) error {
	adult, err := publicdata.Find("adult")
	if err != nil {
		return err
	}
	if adult == "" {
		fmt.Printf("  skipped: set %s to run it on the public dataset adult\n", publicdata.Variable)
		return nil
	}
	result := regexp.MustCompile(`BenchmarkAdult/([a-z]+)\S*\s+\d+\s+(\d+) ns/op`)
	seconds := map[string][]float64{}
	for range s.rounds {
		command := exec.CommandContext(ctx,
			"go", "test", "-run", "^$", "-bench", "Adult", "-benchtime", "1x", "./executor/internal/personal/lattice")
		output, err := command.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		sides := result.FindAllStringSubmatch(string(output), -1)
		if len(sides) != 2 {
			return fmt.Errorf("nothing was timed; check that Adult is in %s", adult)
		}
		for _, side := range sides {
			nanoseconds, _ := strconv.ParseFloat(side[2], 64)
			seconds[side[1]] = append(seconds[side[1]], nanoseconds/1e9)
		}
	}
	card.ratio("time", "s", median(seconds["pruned"]), median(seconds["exhaustive"]), 0.1)
	return nil
}
