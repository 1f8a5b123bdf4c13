package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
)

func (a *app) classifyCommand() *cobra.Command {
	var o executor.FileOptions
	cmd := &cobra.Command{
		Use:   "classify FILE",
		Short: "Propose classes for a file's columns, as a block to paste into its source",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			proposed, err := executor.Classify(cmd.Context(), a.dir, args[0], o)
			return show(a, proposed, err, func(c executor.Classification) {
				for _, note := range c.Notes {
					a.out.line("# %s", strings.ReplaceAll(note, "\n", " "))
				}
				a.out.raw(c.Block)
			})
		},
	}
	fileFlags(cmd, &o)
	return cmd
}
