package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/yamltext"
)

func (a *app) classifyCommand() *cobra.Command {
	var o executor.FileOptions
	var variable string
	cmd := &cobra.Command{
		Use:   "classify {FILE | --from-database URL_ENV [TABLE...]}",
		Short: "Propose classes for the columns of a file or a database, as a block to paste",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("from-database") {
				return nil
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("from-database") {
				proposed, err := executor.ClassifyDatabase(cmd.Context(), variable, args...)
				return show(a, proposed, err, func(p executor.DatabaseProposal) { a.printBlock(p.Notes, p.Block) })
			}
			proposed, err := executor.Classify(cmd.Context(), a.dir, args[0], o)
			return show(a, proposed, err, func(c executor.Classification) { a.printBlock(c.Notes, c.Block) })
		},
	}
	fileFlags(cmd, &o)
	databaseFlag(cmd, &variable)
	return cmd
}

func (a *app) printBlock(notes []string, block string) {
	for _, note := range notes {
		a.out.line("%s", yamltext.Comment(note))
	}
	a.out.raw(block)
}
