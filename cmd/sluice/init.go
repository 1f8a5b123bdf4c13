package main

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/examples"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/scaffold"
)

// path resolves a path argument against the folder of -C.
func (a *app) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

func (a *app) initCommand() *cobra.Command {
	var example, variable string
	var tables []string
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Start a project",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := a.path(cmp.Or(optionalArg(args), "."))
			if cmd.Flags().Changed("from-database") {
				return a.initFromDatabase(cmd.Context(), dir, variable, tables)
			}
			if len(tables) > 0 {
				return fault.Invalidf("--table chooses among a database's tables; add --from-database URL_ENV")
			}
			files, err := examples.Write(example, dir)
			return show(a, map[string]any{"dir": dir, "files": files}, err, func(map[string]any) {
				a.out.line("Wrote %s.", strings.Join(files, ", "))
				if example == "iot" || example == "connected-car" {
					a.out.line("Its sources are streams: the top of sluice.yaml says how to send them their messages.")
					return
				}
				a.out.line("Point the sources in sluice.yaml at your own files, or try it as it is: %s run",
					invocation(dir))
			})
		},
	}
	cmd.Flags().StringVar(&example, "example", "starter", "what to start from: "+strings.Join(examples.Names(), " or "))
	completeFlag(cmd, "example", examples.Names()...)
	databaseFlag(cmd, &variable)
	cmd.Flags().StringArrayVar(&tables, "table", nil,
		"load only this `TABLE` or SCHEMA.TABLE, which may have wildcards; may be repeated")
	cmd.MarkFlagsMutuallyExclusive("example", "from-database")
	return cmd
}

func databaseFlag(cmd *cobra.Command, variable *string) {
	cmd.Flags().StringVar(variable, "from-database", "",
		"read the tables of the PostgreSQL or MySQL database whose URL is in the environment variable `URL_ENV`")
}

func (a *app) initFromDatabase(ctx context.Context, dir, variable string, tables []string) error {
	const file = "sluice.yaml"
	if err := scaffold.CheckFree(dir, file); err != nil { // before the database is read, which takes a while
		return err
	}
	proposed, err := executor.ClassifyDatabase(ctx, variable, tables...)
	if err != nil {
		return err
	}
	files, err := scaffold.Write(dir, map[string][]byte{file: []byte(proposed.Definition)})
	result := map[string]any{"dir": dir, "files": files, "sources": proposed.Sources, "notes": proposed.Notes}
	return show(a, result, err, func(map[string]any) {
		protected := 0
		for _, source := range proposed.Sources {
			if source.Area == catalog.Protected {
				protected++
			}
		}
		a.out.line("Wrote %s, which loads %s: %d protected and %d open.",
			file, count(int64(len(proposed.Sources)), "table"), protected, len(proposed.Sources)-protected)
		for _, note := range proposed.Notes {
			a.out.line("note: %s", note)
		}
		a.out.line("Its classes are guesses, each with its reason. Read them, and load the tables: %s run",
			invocation(dir))
	})
}
