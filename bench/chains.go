package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

const (
	fullChains    = 20
	stepsPerChain = 10
	rowsPerStep   = 1000
)

// chainStep is the SQL of every step, with a number of its own and the table that it reads.
const chainStep = "SELECT id, age, spend + %d AS spend FROM %s WHERE spend >= 0"

// chains runs many small steps beside dbt, which builds the same tables in DuckDB with two threads.
func chains(ctx context.Context, s settings, card *scorecard) error {
	dbt := os.Getenv("SLUICE_TEST_DBT")
	if dbt == "" {
		return errors.New("set SLUICE_TEST_DBT to the path of dbt, as `make bench` does")
	}
	return withWorkspace(s, func(w workspace) error {
		count := max(int(fullChains*s.scale), 2)
		if err := writeChainProjects(w.root, count); err != nil {
			return err
		}
		database := filepath.Join(w.root, "chains.duckdb")
		var governed, plain cost
		for range s.rounds {
			// dbt keeps its folder `target`, and so parses the models only in the first round.
			if err := os.RemoveAll(database); err != nil {
				return err
			}
			if err := plain.measure(ctx, w.root, []string{"DO_NOT_TRACK=1"}, dbt, "run"); err != nil {
				return err
			}
			if err := w.runFromEmpty(ctx, &governed, w.root); err != nil {
				return err
			}
		}
		what := fmt.Sprintf("%d steps / dbt run", count*stepsPerChain)
		card.ratio(what, "s", median(governed.seconds), median(plain.seconds), 0.33)
		fmt.Printf("  processor time is %.1f s and %.1f s\n", median(governed.processor), median(plain.processor))
		return compareChainEnds(ctx, w, database, count)
	})
}

func chainModel(chain, step int) string { return fmt.Sprintf("chain%d_step%d", chain, step) }

// writeChainProjects writes a Sluice project and a dbt project into one folder. Each loads people.csv, and makes the
// same chains of tables from it. All of Sluice's tables are sealed.
func writeChainProjects(dir string, count int) error {
	files := map[string]string{
		"dbt_project.yml":   "{name: chains, profile: chains, models: {+materialized: table}}",
		"profiles.yml":      "chains: {target: a, outputs: {a: {type: duckdb, path: chains.duckdb, threads: 2}}}",
		"models/people.sql": "FROM read_csv('people.csv')",
		"people.csv":        peopleCSV(rowsPerStep),
	}
	var definition strings.Builder
	definition.WriteString(peopleProject)
	for chain := range count {
		table, model := "raw.people", "people"
		for step := range stepsPerChain {
			name := chainModel(chain, step)
			addend := chain*stepsPerChain + step
			const line = "      - {sql: %q, to: harmonized.%s, area: protected}\n"
			fmt.Fprintf(&definition, line, fmt.Sprintf(chainStep, addend, table), name)
			files["models/"+name+".sql"] = fmt.Sprintf(chainStep, addend, "{{ ref('"+model+"') }}")
			table, model = "harmonized."+name, name
		}
	}
	files["sluice.yaml"] = definition.String()
	errs := []error{os.Mkdir(filepath.Join(dir, "models"), 0o700)}
	for name, content := range files {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return errors.Join(errs...)
}

// compareChainEnds checks that the last table of each chain has the same rows on both sides.
func compareChainEnds(ctx context.Context, w workspace, database string, count int) (err error) {
	db, err := sql.Open("duckdb", database)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	var ends []comparedTable
	for chain := range count {
		name := chainModel(chain, stepsPerChain-1)
		file := sqltext.String(filepath.Join(w.root, name+".parquet"))
		if _, err := db.ExecContext(ctx, "COPY "+name+" TO "+file); err != nil {
			return err
		}
		ends = append(ends, comparedTable{"harmonized." + name, name, "FROM %s"})
	}
	return compareResults(ctx, w.root, w.env(), w.sluice, ends)
}
