package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/service"
)

func (a *app) untagCommand() *cobra.Command {
	var r service.TagRemoval
	cmd := &cobra.Command{
		Use:   "untag TABLE[.COLUMN] TAG --reason TEXT",
		Short: "Take away a tag that follows lineage, as a steward",
		Long: "What is made of the table or column loses the tag too, unless it gets it another way.\n" +
			"An inherited tag comes back if the SQL of the table's step, or of a step before it, changes.",
		Example:           "  sluice untag distilled.providers.domain pii --reason 'only the part after the @'",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.complete(tables),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			r.Dataset, r.Tag = args[0], args[1]
			_, err := c.Do(ctx, client.Request{Path: []string{"tag-removals"}, Body: r}, nil)
			return a.done(err, "Took %s away from %s.", r.Tag, r.Dataset)
		}),
	}
	cmd.Flags().StringVar(&r.Reason, "reason", "", "why, for the audit trail")
	cmd.Flags().StringVar(&r.Namespace, "namespace", "", "the namespace of a dataset outside the lake")
	cmd.Flags().StringVar(&r.Column, "column", "", "a column of a dataset outside the lake")
	must(cmd.MarkFlagRequired("reason"))
	return cmd
}
