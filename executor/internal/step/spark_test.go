package step_test

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const onSpark = `
engine: spark
spark: {address: "127.0.0.1:1"}
encryption: storage
sources: {people: {file: people.csv, columns: {id: {class: identifier, subject: person}, zip: {class: quasi, type: string}, "*": public}}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
`

func TestACheckNamesWhatSparkCannotRun(t *testing.T) {
	var steps []string
	refused := [][2]string{
		{`sql: "SELECT id, zip FROM raw.people", anonymize: {columns: {zip: {prefix: 2}}}`, ""},
		{`sql: "FROM raw.people", anonymize: {aggregate: {by: [zip], measures: {n: count(*), m: min(note)}}}`, ""},
		{`sql: "SELECT id, zip FROM raw.people", anonymize: {columns: {zip: {prefix: auto}}}`, "`auto`"},
		{`sql: "FROM raw.people", anonymize: {recoding: local, columns: {zip: {prefix: auto}}}`, "`auto`"},
		{`sql: "SELECT zip[1:2] AS area, count(zip) AS n FROM raw.people GROUP BY ROLLUP (1)", anonymize: {}`, ""},
		{`sql: "SELECT zip[-2:-1] AS area FROM raw.people GROUP BY 1", anonymize: {}`, "array_slice"},
		{`sql: "SELECT entropy(zip) AS e FROM raw.people", anonymize: {}`, "entropy"},
		{
			`sql: "SELECT regexp_matches(note, 'a') AS x FROM raw.people"`,
			"the function regexp_matches(VARCHAR, VARCHAR)",
		},
		{`sql: "SELECT regexp_matches(note, 'a') AS x FROM raw.people", engine: duckdb`, ""},
		{`sql: "SELECT hash(note) % 2 = 0 AS x FROM raw.people"`, "hash(VARCHAR)"},
		{`sql: "SELECT note FROM raw.people ORDER BY random()"`, "random()"},
		{`sql: "SELECT [note] AS x FROM raw.people"`, "list_value"},
		{`sql: "SELECT (length(note) / 3)::VARCHAR AS x FROM raw.people"`, "a cast from DOUBLE to text"},
		{`sql: "SELECT note FROM raw.people WHERE note COLLATE nocase = 'a'"`, "COLLATE"},
		{`sql: "SELECT note FROM raw.people USING SAMPLE 1"`, "USING SAMPLE"},
		{`sql: "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 3) FROM t"`, "WITH RECURSIVE"},
		{`sql: "UNPIVOT (SELECT note, upper(note) AS loud FROM raw.people) ON note, loud"`, "UNPIVOT"},
		{`sql: "SELECT md5(note)::UUID AS x FROM raw.people", engine: spark`, "UUID"},
		{`sql: "SELECT note FROM raw.people", expectations: [{check: "jaccard(note, 'a') > 0"}]`, "jaccard"},
	}
	for i, c := range refused {
		steps = append(steps, "      - {to: harmonized.t"+strings.Repeat("x", i)+", "+c[0]+"}\n")
	}
	p := projecttest.New(t, onSpark+strings.Join(steps, ""))
	p.WriteFile("people.csv", "id,zip,note\n1,70173,a\n")
	report, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	for i, c := range refused {
		got := report.Steps[i+1].Error
		if c[1] != "" {
			projecttest.WantContains(t, got, c[1], "engine: duckdb")
		} else if got != "" {
			t.Errorf("%s: %s", c[0], got)
		}
	}
	p.Edit("encryption: storage", "")
	report, err = p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantContains(t, report.Steps[1].Error, "sealed", "`encryption: storage`")
}

// No Spark listens at the project's address.
func TestAVaultStaysWithTheEmbeddedEngine(t *testing.T) {
	p := projecttest.New(
		t,
		onSpark+`      - {area: protected, vault: {from: raw.people, zone: harmonized, hubs: {person: id}}}
      - {sql: "SELECT count(DISTINCT person_hk) AS n FROM harmonized.hub_person", to: distilled.people, area: protected}
`,
	)
	p.WriteFile("people.csv", "id,zip,note\n1,70173,a\n")
	for _, step := range p.WantRun("ok ok ok")[1:] {
		projecttest.WantContains(t, strings.Join(step.Notes, " "), "UUID", "embedded engine")
	}
	p.WantRows("FROM distilled.people", "1")
}
