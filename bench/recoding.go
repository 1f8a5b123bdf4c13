package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/publicdata"
)

// fewPatients is the smaller of the two sizes that local recoding is timed at.
const fewPatients = 100_000

// patientsProject recodes a column with each technique, under k, l and t.
const patientsProject = `version: 1
sources:
  patients:
    file: patients.csv
    columns:
      id: {class: identifier, subject: patient}
      zip: {class: quasi, type: string}
      weight: quasi
      born: quasi
      job: quasi
      illness: sensitive
      cost: sensitive
pipelines:
  load:
    steps: [{from: patients, to: raw.patients, area: protected}]
  release:
    steps:
      - sql: from raw.patients
        to: delivery.patients
        anonymize:
          t: 0.3
          recoding: local
          columns:
            zip: {prefix: auto}
            weight: {bucket: auto}
            born: {truncate: auto}
            job: {hierarchy: jobs.csv, level: auto}
`

// patientsScript writes the project's files. A product of two draws makes some values far more common than others.
const patientsScript = `create macro draw(i, salt, n) as (hash(i::varchar || salt) %% n)::int;
copy (select i as id, 10000 + draw(i, 'a', 300) * draw(i, 'b', 300) as zip,
	45 + draw(i, 'c', 40) + draw(i, 'd', 40) as weight, date '1940-01-01' + draw(i, 'e', 25000) as born,
	'job ' || draw(i, 'f', 11) * draw(i, 'g', 10) as job, 'illness ' || draw(i, 'h', 4) as illness,
	draw(i, 'i', 100) * draw(i, 'j', 100) as cost
	from range(%d) t(i)) to 'patients.csv';
copy (select 'job ' || i, 'trade ' || i // 5, 'sector ' || i // 25, '*' from range(100) t(i))
	to 'jobs.csv' (header false);
`

// recoding times a locally recoded release beside one of ten times the rows, and compares the loss on Adult with that
// of the best single levels.
func recoding(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) error {
		var dirs [2]string
		var costs [2]cost
		for i, rows := range []float64{fewPatients, 10 * fewPatients} {
			files := map[string]string{
				"sluice.yaml":  patientsProject,
				"generate.sql": fmt.Sprintf(patientsScript, int(rows*s.scale)),
			}
			dirs[i] = filepath.Join(w.root, fmt.Sprint("patients-", i))
			if err := writeProject(dirs[i], files); err != nil {
				return err
			}
			if err := new(cost).measure(ctx, dirs[i], nil, w.self, "-duckdb", "generate.sql"); err != nil {
				return err
			}
			if err := w.run(ctx, new(cost), dirs[i], "run", "load"); err != nil {
				return err
			}
		}
		for range s.rounds {
			for i, dir := range dirs {
				if err := w.run(ctx, &costs[i], dir, "run", "release", "--full"); err != nil {
					return err
				}
			}
		}
		few, many := costs[0], costs[1]
		card.ratio("ten times the rows", "s", median(many.seconds), median(few.seconds), 15)
		fmt.Printf("  processor time %.1f s / %.1f s; peak memory %.0f MB / %.0f MB\n",
			median(many.processor), median(few.processor), median(many.megabytes), median(few.megabytes))
		return lossOnAdult(ctx, w, card)
	})
}

func writeProject(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// adultProject takes the path of the data, its columns' classes, and their techniques.
const adultProject = `version: 1
sources: {adult: {file: %q, one_row_per_person: true, columns: {%s}}}
pipelines:
  main:
    steps:
      - {from: adult, to: raw.adult, area: protected}
      - {sql: from raw.adult, to: delivery.global, anonymize: {max_suppression: 0.04, columns: {%[3]s}}}
      - {sql: from raw.adult, to: delivery.local, anonymize: {max_suppression: 0.04, recoding: local, columns: {%[3]s}}}
`

func lossOnAdult(ctx context.Context, w workspace, card *scorecard) error {
	const adultColumns = "sex age race marital-status education native-country workclass occupation salary-class"
	const mostLoss = 0.07
	adult, err := publicdata.Find("adult")
	if err != nil {
		return err
	}
	if adult == "" {
		fmt.Printf("  loss skipped: set %s to measure it on the public dataset adult\n", publicdata.Variable)
		return nil
	}
	var classes, techniques []string
	for name := range strings.FieldsSeq(adultColumns) {
		hierarchy := filepath.Join(adult, "adult_hierarchy_"+name+".csv")
		classes = append(classes, name+": quasi")
		techniques = append(techniques, fmt.Sprintf("%s: {hierarchy: %q, level: auto}", name, hierarchy))
	}
	dir := filepath.Join(w.root, "adult")
	project := fmt.Sprintf(adultProject,
		filepath.Join(adult, "adult.csv"), strings.Join(classes, ", "), strings.Join(techniques, ", "))
	if err := writeProject(dir, map[string]string{"sluice.yaml": project}); err != nil {
		return err
	}
	if err := w.run(ctx, new(cost), dir, "run"); err != nil {
		return err
	}
	local, err := w.releaseReport(ctx, dir, "delivery.local")
	if err != nil {
		return err
	}
	global, err := w.releaseReport(ctx, dir, "delivery.global")
	if err != nil {
		return err
	}
	fmt.Printf("  on Adult, local recoding loses %.4f and withholds %d rows; single levels %.4f and %d\n",
		local.Loss, local.WithheldRows, global.Loss, global.WithheldRows)
	card.ratio("loss on Adult, beside its limit", "", local.Loss, mostLoss, 1)
	return nil
}

func (w workspace) releaseReport(ctx context.Context, dir, table string) (report catalog.Release, err error) {
	command := exec.CommandContext(ctx, w.sluice, "release", table, "--json")
	command.Dir = dir
	command.Env = append(os.Environ(), w.env()...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return report, fmt.Errorf("read the report on %s: %w", table, err)
	}
	err = json.Unmarshal(output, &report)
	return report, err
}
