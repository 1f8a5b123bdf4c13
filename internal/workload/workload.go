// Package workload holds the pipeline that the benchmarks and some tests run: customers and their orders, from CSV
// through five protected tables to two anonymized releases.
package workload

import (
	"embed"
	"os"
)

// Definition is the project's sluice.yaml.
//
//go:embed sluice.yaml
var Definition string

// Generate is DuckDB SQL that writes the input files, customers.csv and orders.csv, into the current folder.
// The SQL variable `customers` sets their size.
//
//go:embed generate.sql
var Generate string

//go:embed sluice.yaml generate.sql plain.sql
var files embed.FS

// Write puts sluice.yaml, generate.sql and plain.sql into a folder, which it creates if needed. plain.sql computes the
// same tables as the project, in DuckDB alone.
func Write(dir string) error { return os.CopyFS(dir, files) }
