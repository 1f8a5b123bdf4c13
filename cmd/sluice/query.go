package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) queryCommand() *cobra.Command {
	var format, save string
	var protected, force bool
	cmd := &cobra.Command{
		Use:               "query SQL",
		Short:             "Run one SELECT over the tables that you may read",
		Example:           `  sluice query "select * from delivery.revenue order by 1" --format csv`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if save != "" {
				return a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
					return a.write(ctx, c, saveRequest(args[0], save, protected, force))
				})(cmd, args)
			}
			a.json = a.json || format == "json"
			if a.json {
				format = "json"
			}
			rows, ok := newResultWriter(format, a.out)
			if !ok {
				return fault.Invalidf("there is no format %q; use table, csv or json", format)
			}
			err := a.localOrRemote(func(args []string) action {
				return func(ctx context.Context, p *executor.Project, who policy.Principal) error {
					return p.Query(ctx, who, args[0], rows)
				}
			}, func(ctx context.Context, c *client.Client, args []string) error {
				return queryServer(ctx, c, args[0], rows)
			})(cmd, args)
			if err != nil && !rows.hasRows() {
				return err
			}
			// Rows have been printed already, so the error cannot follow them as JSON.
			a.json = false
			return errors.Join(rows.finish(), err)
		},
	}
	cmd.Flags().StringVar(&format, "format", "table", "table, csv or json")
	cmd.Flags().StringVar(&save, "save", "", "write the result to this `ZONE.TABLE`, through the gate")
	cmd.Flags().BoolVar(&protected, "protected", false, "save it as protected even if it reads only open tables")
	forceFlag(cmd, &force)
	completeFlag(cmd, "format", "table", "csv", "json")
	return cmd
}

func queryServer(ctx context.Context, c *client.Client, sql string, rows executor.Rows) error {
	type answer struct {
		Columns   []catalog.Column
		Rows      []map[string]json.RawMessage
		Truncated bool
	}
	request := client.Request{Path: []string{"query"}, Body: map[string]string{"sql": sql}}
	result, err := client.Get[answer](ctx, c, request)
	if err != nil {
		return err
	}
	if err := rows.Header(result.Columns); err != nil {
		return err
	}
	for _, row := range result.Rows {
		values := make([]any, len(result.Columns))
		for i, column := range result.Columns {
			values[i] = cell(row[column.Name])
		}
		if err := rows.Row(values); err != nil {
			return err
		}
	}
	if result.Truncated {
		return fmt.Errorf("the result is cut off after %s, at the server's limit; ask for less, or make it a step",
			count(int64(len(result.Rows)), "row"))
	}
	return nil
}

// cell decodes one value of a server's result. Nested values stay encoded, so that their members keep their order.
func cell(encoded json.RawMessage) any {
	var text *string
	switch {
	case json.Unmarshal(encoded, &text) == nil && text == nil:
		return nil
	case encoded[0] == '"':
		return *text
	case strings.IndexByte("-0123456789", encoded[0]) >= 0:
		return json.Number(encoded)
	}
	return encoded
}
