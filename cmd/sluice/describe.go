package main

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "describe [TABLE]",
		Short:             "Show a table's columns and labels, or list all tables",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.complete(tables),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inProject(cmd.Context(), false, func(ctx context.Context, p *executor.Project, who policy.Principal) error {
				if len(args) == 0 {
					all, err := p.Tables(ctx, who)
					return show(a, all, err, a.out.tables)
				}
				d, err := p.Describe(ctx, who, args[0])
				return show(a, d, err, a.out.dataset)
			})
		},
	}
}

// show prints a result as JSON or as text, unless there is an error instead.
func show[T any](a *app, result T, err error, asText func(T)) error {
	switch {
	case err != nil:
	case a.json:
		a.out.json(result)
	default:
		asText(result)
	}
	return err
}

func (p *printer) tables(all []catalog.Dataset) {
	if len(all) == 0 {
		p.line("There are no tables yet; `sluice run` or `sluice ingest` writes some.")
		return
	}
	rows := [][]string{{"table", "area", "rows", "version", "updated"}}
	for _, d := range all {
		rows = append(rows, []string{d.Name, string(d.Area), humanize.Comma(d.Rows), strconv.FormatInt(d.Version, 10), d.Updated.Format(time.RFC3339)})
	}
	p.table(rows, map[int]bool{2: true, 3: true})
}

func (p *printer) dataset(d catalog.Dataset) {
	if d.Kind == catalog.Table {
		p.line("%s (%s): %s, version %d", d.Name, d.Area, count(d.Rows, "row"), d.Version)
		p.line("written %s by the step %s", d.Updated.Format(time.RFC3339), strings.TrimPrefix(d.Pipeline+"/"+d.Step, "/"))
		p.line("metadata: %s\n", d.MetadataLocation)
	} else {
		p.line("%s (%s)\n", d.Name, d.Kind)
	}
	rows := [][]string{{"column", "type", "classes", "subject"}}
	for _, c := range d.Columns {
		rows = append(rows, []string{c.Name, c.Type, classList(c.Classes), c.Subject})
	}
	p.table(rows, nil)
	if len(d.Influences) > 0 {
		p.line("\nIts rows were shaped by:")
	}
	for _, influence := range d.Influences {
		p.line("  %s (%s, %s)", influence.Column, influence.Class, influence.Kind)
	}
}
