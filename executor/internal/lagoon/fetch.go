package lagoon

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// remoteTable is a table as the lake describes it.
type remoteTable struct {
	catalog.Dataset
	Access []catalog.Access `json:"access"`
}

// fetch copies an open table of the lake's into one of the lagoon's, unless it is as it was last time.
func (e *exchange) fetch(ctx context.Context, name string) error {
	remoteName := e.settings.Fetch[name]
	table, err := client.Get[remoteTable](ctx, e.remote, client.Request{Path: []string{"datasets", remoteName}})
	if err != nil {
		return fmt.Errorf("fetch %s from the lake: %w", name, err)
	}
	digest := lake.Digest(table.Name, table.Version, table.Rows)
	if digest == e.state.Fetched[name] && table.View == "" { // a view's rows change without a new version
		return nil
	}
	if table.Area != catalog.Open || len(table.Access) > 0 || slices.ContainsFunc(table.Columns, erasure.Personal) {
		return fault.Invalidf(
			"the lake's %s is protected or has personal data or an `access` list; only other tables are fetched",
			remoteName,
		)
	}
	type queryResult struct {
		Rows      json.RawMessage
		Truncated bool
	}
	request := client.Request{
		Path: []string{"query"},
		Body: map[string]string{"sql": "FROM " + sqltext.Table(table.Name)},
	}
	result, err := client.Get[queryResult](ctx, e.remote, request)
	if err != nil {
		return err
	}
	selectSQL := selectFromJSON(table.Columns, result.Rows)
	if result.Truncated || len(selectSQL) > query.MaxSQLBytes {
		return fault.New(
			fault.Limit,
			"the lake's %s has more rows than one of its queries returns, or is over %d MiB as JSON; "+
				"fetch a smaller table",
			remoteName,
			query.MaxSQLBytes>>20,
		)
	}
	if err := e.writeFetched(ctx, name, selectSQL); err != nil {
		return err
	}
	e.state.Fetched[name] = digest
	return nil
}

// writeFetched writes the rows with a step, so that they pass the lagoon's own gate.
func (e *exchange) writeFetched(ctx context.Context, name, sql string) error {
	stepRunner := e.lagoon.Runner
	if _, err := stepRunner.UnownedTable(ctx, name); err != nil {
		return err
	}
	area := e.lagoon.Definition.DefaultArea(name)
	fetch := &definition.Step{Name: "fetch", SQL: sql, To: name, Area: area, Mode: "overwrite"}
	report, err := stepRunner.RunStep(ctx, e.who, fetch)
	if err == nil {
		err = report.Failure()
	}
	if err != nil {
		return fmt.Errorf("fetch %s: %w", name, err)
	}
	return nil
}

// selectFromJSON returns a SELECT that gives the rows in a JSON array of objects, with the given columns.
func selectFromJSON(columns []catalog.Column, rows json.RawMessage) string {
	escapePointer := strings.NewReplacer("~", "~0", "/", "~1")
	var selected []string
	for _, c := range columns {
		dataType := definition.Declarable(c.Type)
		value := "value->>" + sqltext.String("/"+escapePointer.Replace(c.Name))
		if dataType == "BLOB" {
			value = "from_base64(" + value + ")"
		}
		selected = append(selected, fmt.Sprintf("CAST(%s AS %s) AS %s", value, dataType, sqltext.Name(c.Name)))
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT unnest(CAST(CAST(%s AS JSON) AS JSON[])) AS value)",
		strings.Join(selected, ", "), sqltext.String(string(rows)))
}
