// Package query reads tables through the gate. It parses and binds a statement, has the gate judge it, and opens its
// inputs without the rows of erased people. Users' queries go this way, and steps use the same parts for their SQL.
package query

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// Reader reads a lake's tables under one version of the project's rules.
type Reader struct {
	Lake       *lake.Lake
	Definition *definition.Project
	Guard      *access.Guard
	// MemoryLimit, if set, is the most bytes that a user's query may take. It then never spills to disk.
	MemoryLimit int64
	Server      Server

	// boundMasks has a *mask.View for each entry and shape of its table that has been read.
	boundMasks sync.Map
}

// Query runs one SELECT over the tables that the principal may read.
func (r *Reader) Query(ctx context.Context, who policy.Principal, sql string, rows contract.Rows) error {
	return r.queryRows(ctx, request{who: who, sql: sql}, rows)
}

// RowsSince is a query for the rows that a table has gained after a version. It sets upTo to the version that it reads.
func (r *Reader) RowsSince(
	ctx context.Context, who policy.Principal, table string, version int64, upTo *int64, rows contract.Rows,
) error {
	name, err := r.Definition.TableName(table)
	if err != nil {
		return err
	}
	narrow := func(input *Input) {
		input.Increment = &Increment{After: version}
		*upTo = input.Version
	}
	return r.queryRows(ctx, request{who: who, sql: "FROM " + sqltext.Table(name), prepare: narrow}, rows)
}

// QueryTable is a query for a table's unmasked rows, so an `access` entry does not admit the principal to it.
// Before the table is read, prepare may look at it and set its Increment.
func (r *Reader) QueryTable(
	ctx context.Context, who policy.Principal, table string, rows contract.Rows, prepare func(*Input),
) error {
	q := request{who: who, sql: "FROM " + sqltext.Table(table), prepare: prepare, refusesMasks: true}
	return r.queryRows(ctx, q, rows)
}

func (r *Reader) queryRows(ctx context.Context, q request, rows contract.Rows) error {
	return r.run(ctx, q, func(a allowed) (started bool, err error) {
		header := func() error { return rows.Header(withDistinctNames(a.columns)) }
		return a.stream(ctx, header, rows.Row)
	})
}

// withDistinctNames numbers repeated names, as in id and id_1, so that a row can be a JSON object.
func withDistinctNames(original []catalog.Column) []catalog.Column {
	columns := slices.Clone(original)
	taken := map[string]bool{}
	for _, c := range original {
		taken[c.Name] = true
	}
	seen := map[string]bool{}
	for i, c := range original {
		for n := 1; seen[c.Name] && taken[columns[i].Name]; n++ {
			columns[i].Name = fmt.Sprintf("%s_%d", c.Name, n)
		}
		seen[c.Name] = true
		taken[columns[i].Name] = true
	}
	return columns
}
