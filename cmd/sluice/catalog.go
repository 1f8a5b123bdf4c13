package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) catalogCommand() *cobra.Command {
	return group("catalog", "Move the catalog between SQLite and Neo4j", &cobra.Command{
		Use:   "export FILE",
		Short: "Write the whole catalog to a new file",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inProject(cmd, executor.Options{},
				func(ctx context.Context, p *executor.Project, who policy.Principal) error {
					file, err := os.OpenFile(a.path(args[0]), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
					if err != nil {
						return fault.Invalidf("%w; name a new file in a folder that exists", err)
					}
					nodes, edges, err := p.Service().Export(ctx, who, file)
					if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
						return errors.Join(err, os.Remove(file.Name()))
					}
					return a.showTransfer("Exported", nodes, edges, nil)
				})
		},
	}, &cobra.Command{
		Use:   "import FILE",
		Short: "Fill an empty catalog from an export",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.Open(a.path(args[0]))
			if err != nil {
				return fault.Invalidf("%w; name a file from `sluice catalog export`", err)
			}
			defer file.Close() //nolint:errcheck // it is only read
			return a.inProject(cmd, executor.Options{Importing: true},
				func(ctx context.Context, p *executor.Project, who policy.Principal) error {
					nodes, edges, err := p.Service().Import(ctx, who, file)
					return a.showTransfer("Imported", nodes, edges, err)
				})
		},
	})
}

// showTransfer shows the result of an export or an import.
func (a *app) showTransfer(verb string, nodes, edges int, err error) error {
	return show(a, map[string]int{"nodes": nodes, "edges": edges}, err, func(map[string]int) {
		a.out.line("%s %s and %s.", verb, count(int64(nodes), "node"), count(int64(edges), "edge"))
	})
}
