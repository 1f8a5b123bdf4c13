package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// reportCases are measured one by one. Plain DuckDB gets the same SQL, with a HAVING clause for the smallest group.
var reportCases = []struct{ name, sql string }{
	{"by region", "select zip[1:2] as region, channel, sum(amount) as revenue, count(*) as orders " +
		"from distilled.facts group by all"},
	{"by month", "select date_trunc('month', day) as month, channel, sum(amount) as revenue, " +
		"count(distinct id) as buyers from distilled.facts group by all"},
	{"with a join", "select zip[1:2] as region, year(day) as year, sum(amount) as revenue " +
		"from harmonized.orders o join harmonized.customers c on c.id = o.customer_id group by all"},
	{"with a restricted measure", "select zip[1:2] as region, channel, avg(year(day) - year(born)) as age " +
		"from distilled.facts group by all"},
}

// plainTables gives plain DuckDB the files of plain.sql under the names of the lake's tables.
const plainTables = `create schema distilled; create view distilled.facts as from 'facts.parquet';
create schema harmonized; create view harmonized.orders as from 'orders.parquet';
create view harmonized.customers as from 'customers.parquet';
`

// roundedRows makes two results comparable, since a sum of doubles depends on the order of its terms.
const roundedRows = "SELECT COLUMNS(lambda c: c NOT IN ('revenue', 'age')), round(COLUMNS('revenue|age'), 2) FROM %s"

// reports runs reports in plain SQL over the workload's orders, beside the same SQL in plain DuckDB. Each side is a
// process of its own that reads Parquet and writes the report.
func reports(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) error {
		dir, err := w.workload(ctx, s.scale)
		if err != nil {
			return err
		}
		if err := addReports(dir); err != nil {
			return err
		}
		if err := new(cost).measure(ctx, dir, nil, w.self, "-duckdb", "plain.sql"); err != nil {
			return err
		}
		if err := w.run(ctx, new(cost), dir, "run"); err != nil {
			return err
		}
		var tables []comparedTable
		for i, c := range reportCases {
			name := fmt.Sprint("report", i)
			var governed, plain cost
			for range s.rounds {
				if err := plain.measure(ctx, dir, nil, w.self, "-duckdb", name+".sql"); err != nil {
					return err
				}
				if err := w.run(ctx, &governed, dir, "run", name, "--full"); err != nil {
					return err
				}
			}
			card.ratio(c.name, "s", median(governed.seconds), median(plain.seconds), 1.2)
			tables = append(tables, comparedTable{"delivery." + name, name, roundedRows})
		}
		return compareResults(ctx, dir, w.env(), w.sluice, tables)
	})
}

// addReports gives each report a pipeline in the project, and a script for plain DuckDB.
func addReports(dir string) error {
	path := filepath.Join(dir, "sluice.yaml")
	definition, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var pipelines strings.Builder
	for i, c := range reportCases {
		name := fmt.Sprint("report", i)
		const pipeline = "  %s:\n    steps:\n      - {sql: %q, to: delivery.%[1]s, anonymize: {k: 5}}\n"
		fmt.Fprintf(&pipelines, pipeline, name, c.sql)
		script := fmt.Sprintf("%scopy (%s having count(distinct id) >= 5) to '%s.parquet';", plainTables, c.sql, name)
		if err := os.WriteFile(filepath.Join(dir, name+".sql"), []byte(script), 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(path, append(definition, pipelines.String()...), 0o600)
}
