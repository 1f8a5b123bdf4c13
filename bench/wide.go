package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	mostColumns = 10_000
	wideRows    = 3
)

const wideProject = `version: 1
sources:
  wide: {file: wide.csv, columns: {"*": public}}
pipelines:
  wide:
    steps:
      - {name: load, from: wide, to: raw.wide, area: protected}
      - {name: copy, sql: select * from raw.wide, to: harmonized.wide, area: protected}
`

// wideCommands run in this order, on an empty lake. The open load has a copy of the file, which is no protected source.
var wideCommands = []struct {
	what string
	args []string
}{
	{"an open load", []string{"ingest", "open.csv", "--to", "raw.open", "--area", "open"}},
	{"a protected load", []string{"run", "--select", "load"}},
	{"a step that copies it", []string{"run", "--select", "copy"}},
	{"a second run", []string{"run"}},
	{"a query", []string{"query", "select * from harmonized.wide", "--format", "csv"}},
}

// wide takes a file of three rows and as many columns as are allowed through a lake, beside one with a tenth of them.
func wide(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) error {
		columns := max(int(s.scale*mostColumns), 10)
		many, few := make([]cost, len(wideCommands)), make([]cost, len(wideCommands))
		for range s.rounds {
			if err := w.runWide(ctx, columns/10, few); err != nil {
				return err
			}
			if err := w.runWide(ctx, columns, many); err != nil {
				return err
			}
		}
		for i, command := range wideCommands {
			card.ratio(command.what, "s", median(many[i].seconds), median(few[i].seconds), 12)
			fmt.Printf("    processor time is %.1f s and %.1f s, and peak memory %.0f MB and %.0f MB\n",
				median(many[i].processor), median(few[i].processor),
				median(many[i].megabytes), median(few[i].megabytes))
		}
		fmt.Println("  the tables hold the file's values")
		return nil
	})
}

// runWide runs the commands in a new project, adds the cost of each, and checks the tables.
func (w workspace) runWide(ctx context.Context, columns int, costs []cost) error {
	dir, err := os.MkdirTemp(w.root, "wide-")
	if err != nil {
		return err
	}
	content := wideCSV(columns)
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "wide.csv"), []byte(content), 0o600),
		os.WriteFile(filepath.Join(dir, "open.csv"), []byte(content), 0o600),
		os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(wideProject), 0o600),
	)
	if err != nil {
		return err
	}
	for i, command := range wideCommands {
		if err := w.run(ctx, &costs[i], dir, command.args...); err != nil {
			return err
		}
	}
	for _, table := range []string{"raw.open", "harmonized.wide"} {
		got, err := queryAsCSV(ctx, dir, w.env(), w.sluice, "select * from "+table)
		if err != nil {
			return err
		}
		if string(got) != content {
			return fmt.Errorf("%s differs from its file of %d columns", table, columns)
		}
	}
	return nil
}

// wideCSV returns a file whose columns are integers, texts, fractions and dates in turn, spelt as a query prints them.
func wideCSV(columns int) string {
	var file strings.Builder
	cells := make([]string, columns)
	for i := range cells {
		cells[i] = fmt.Sprint("c", i)
	}
	fmt.Fprintln(&file, strings.Join(cells, ","))
	for row := range wideRows {
		for i := range cells {
			n := i + row
			kinds := []string{
				fmt.Sprint(n),
				fmt.Sprint("text ", n),
				fmt.Sprint(n, ".25"),
				fmt.Sprint("2024-01-", 10+n%20),
			}
			cells[i] = kinds[i%len(kinds)]
		}
		fmt.Fprintln(&file, strings.Join(cells, ","))
	}
	return file.String()
}
