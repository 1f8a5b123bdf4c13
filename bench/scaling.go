package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// tenfold compares a run of the workload with a run on ten times the data.
func tenfold(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) error {
		small, err := w.workload(ctx, s.scale)
		if err != nil {
			return err
		}
		large, err := w.workload(ctx, 10*s.scale)
		if err != nil {
			return err
		}
		var once, tenTimes cost
		for range s.rounds {
			if err := w.runFromEmpty(ctx, &once, small); err != nil {
				return err
			}
			if err := w.runFromEmpty(ctx, &tenTimes, large); err != nil {
				return err
			}
		}
		card.ratio("ten times the data: time", "s", median(tenTimes.seconds), median(once.seconds), 11)
		fmt.Printf("  its peak memory is %.0f MB\n", median(tenTimes.megabytes))
		return nil
	})
}

// manySteps times a check of many steps beside one of a tenth of them, and beside a run that has nothing to do.
func manySteps(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) error {
		count := max(int(1000*s.scale), 100)
		few, many := filepath.Join(w.root, "few"), filepath.Join(w.root, "many")
		err := errors.Join(
			writeChains(few, count/10),
			writeChains(many, count),
			w.runFromEmpty(ctx, new(cost), few),
			w.runFromEmpty(ctx, new(cost), many),
		)
		if err != nil {
			return err
		}
		var small, large, idle cost
		for range s.rounds {
			if err := w.run(ctx, &small, few, "check"); err != nil {
				return err
			}
			if err := w.run(ctx, &large, many, "check"); err != nil {
				return err
			}
			if err := w.run(ctx, &idle, many, "run"); err != nil {
				return err
			}
		}
		what := fmt.Sprintf("check of %d steps / of %d", count, count/10)
		card.ratio(what, "s", median(large.seconds), median(small.seconds), 12)
		card.ratio("idle run / check", "s", median(idle.seconds), median(large.seconds), 3)
		return nil
	})
}

// peopleProject is the start of a definition, up to the step that loads people.csv.
const peopleProject = `version: 1
sources: {people: {file: people.csv, columns: {id: {class: identifier, subject: person}, age: quasi, spend: public}}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
`

func peopleCSV(rows int) string {
	var csv strings.Builder
	csv.WriteString("id,age,spend\n")
	for id := range rows {
		fmt.Fprintf(&csv, "%d,%d,%[1]d\n", id, 20+id%40)
	}
	return csv.String()
}

// writeChains writes a project with a load, and chains of ten steps from its table that each end in a release.
func writeChains(dir string, steps int) error {
	var yaml strings.Builder
	yaml.WriteString(peopleProject)
	for i := 1; i < steps; i++ {
		from := fmt.Sprint("harmonized.t", i-1)
		to := fmt.Sprintf("harmonized.t%d, area: protected", i)
		switch i % 10 {
		case 1:
			from = "raw.people"
		case 0:
			to = fmt.Sprintf("delivery.t%d, anonymize: {columns: {age: {bucket: 10}}}", i)
		}
		fmt.Fprintf(&yaml, "      - {sql: %q, to: %s}\n", fmt.Sprintf(chainStep, i, from), to)
	}
	return errors.Join(
		os.Mkdir(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(yaml.String()), 0o600),
		os.WriteFile(filepath.Join(dir, "people.csv"), []byte(peopleCSV(100)), 0o600),
	)
}
