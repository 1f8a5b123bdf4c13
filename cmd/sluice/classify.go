package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
)

func (a *app) classifyCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "classify FILE",
		Short: "Propose classes for a file's columns, as a block to paste into its source",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			proposed, err := executor.Classify(cmd.Context(), a.dir, args[0], format)
			return show(a, proposed, err, func(c executor.Classification) { a.out.raw(c.Block) })
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "csv, jsonl, json or parquet, if the file's name does not tell")
	completeFlag(cmd, "format", "csv", "jsonl", "json", "parquet")
	return cmd
}
