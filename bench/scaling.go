package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// tenfold runs the workload beside ten times its data.
func tenfold(ctx context.Context, s settings, card *scorecard) error {
	return inWorkshop(s, func(w workshop) error {
		small, err := w.workload(ctx, s, s.scale)
		if err != nil {
			return err
		}
		large, err := w.workload(ctx, s, 10*s.scale)
		var once, tenTimes cost
		for i := 0; i < s.rounds && err == nil; i++ {
			err = errors.Join(w.afresh(ctx, &once, small), w.afresh(ctx, &tenTimes, large))
		}
		if err == nil {
			card.ratio("ten times the data: time", "s", median(tenTimes.seconds), median(once.seconds), 11)
			fmt.Printf("  its peak memory is %.0f MB\n", median(tenTimes.megabytes))
		}
		return err
	})
}

// manySteps times a check of many steps beside one of a tenth of them, and beside a run that has nothing to do.
func manySteps(ctx context.Context, s settings, card *scorecard) error {
	return inWorkshop(s, func(w workshop) error {
		count := max(int(1000*s.scale), 100)
		few, many := filepath.Join(w.root, "few"), filepath.Join(w.root, "many")
		err := errors.Join(
			writeChains(few, count/10),
			writeChains(many, count),
			w.afresh(ctx, new(cost), few),
			w.afresh(ctx, new(cost), many),
		)
		var small, large, idle cost
		for i := 0; i < s.rounds && err == nil; i++ {
			err = errors.Join(
				w.run(ctx, &small, few, "check"),
				w.run(ctx, &large, many, "check"),
				w.run(ctx, &idle, many, "run"),
			)
		}
		if err == nil {
			card.ratio(
				fmt.Sprintf("check of %d steps / of %d", count, count/10),
				"s",
				median(large.seconds),
				median(small.seconds),
				12,
			)
			card.ratio("idle run / check", "s", median(idle.seconds), median(large.seconds), 3)
		}
		return err
	})
}

// writeChains writes a project with a load, and chains of ten steps from its table that each end in a release.
func writeChains(dir string, steps int) error {
	var yaml, csv strings.Builder
	yaml.WriteString(`version: 1
sources: {people: {file: people.csv, columns: {id: {class: identifier, subject: person}, age: quasi, spend: public}}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
`)
	for i := 1; i < steps; i++ {
		from, to := fmt.Sprint("harmonized.t", i-1), fmt.Sprintf("harmonized.t%d, area: protected", i)
		switch i % 10 {
		case 1:
			from = "raw.people"
		case 0:
			to = fmt.Sprintf("delivery.t%d, anonymize: {columns: {age: {bucket: 10}}}", i)
		}
		fmt.Fprintf(
			&yaml,
			"      - {sql: \"SELECT id, age, spend + %d AS spend FROM %s WHERE spend >= 0\", to: %s}\n",
			i,
			from,
			to,
		)
	}
	csv.WriteString("id,age,spend\n")
	for id := range 100 {
		fmt.Fprintf(&csv, "%d,%d,%[1]d\n", id, 20+id%40)
	}
	return errors.Join(
		os.Mkdir(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(yaml.String()), 0o600),
		os.WriteFile(filepath.Join(dir, "people.csv"), []byte(csv.String()), 0o600),
	)
}
