package definition

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (f files) load(t testing.TB) *Project {
	t.Helper()
	project, err := Load(f.write(t))
	if err != nil {
		t.Fatal(err)
	}
	return project
}

// same compares as JSON, which leaves out positions.
func same(t *testing.T, got, want any) {
	t.Helper()
	a, _ := json.Marshal(got)
	b, _ := json.Marshal(want)
	if string(a) != string(b) {
		t.Errorf("got  %s\nwant %s", a, b)
	}
}

func TestLoadsEveryKey(t *testing.T) {
	p := files{rootFile: `version: 1
name: shop
encryption: storage
policy: {min_k: 10}
users:
  kim: {roles: [data_scientist, payroll], clearance: [RAW, Harmonized.People, "*"]}
tables:
  Delivery.Pay: {readers: [payroll]}
sources:
  crm:
    file: data/*.txt
    format: csv
    one_row_per_person: true
    columns:
      Id: {class: identifier, subject: customer}
      2024: quasi
      spend: {type: "Decimal(9, 2)"}
      "*": public
pipelines:
  sales:
    steps:
      - {from: crm, to: Raw.Customers, area: protected, mode: append}
      - name: release
        sql: select 1
        to: delivery.out
        feedback: [Distilled.Scores]
        anonymize:
          subject: id
          k: 2
          max_suppression: 0
          columns:
            z: pseudonymize
            y: {pseudonymize: research}
            x: {prefix: 3}
            w: {truncate: 10  Minute}
            v: {truncate: 1 Years}
            u: {bucket: 0.5}
            t: {ranges: [-1, 010, 26.5]}
            s: {round: -2}
            r: {level: 2, hierarchy: jobs.csv}
            q: drop
          aggregate:
            by: [x]
            measures:
              n: COUNT( * )
              buyers: count(distinct id)
              tall: quantile("a ""b""", .9)
              d: count(distinctive)
      - {sql: select 2, to: delivery.bare, anonymize: {}}
`}.load(t)
	same(t, []any{p.Name, p.Encryption, p.Policy}, []any{"shop", "storage", Policy{MinK: 10}})
	same(t, p.Users["kim"], User{
		Roles:     []string{"data_scientist", "payroll"},
		Clearance: []string{"raw", "harmonized.people", "*"},
	})
	same(t, p.Tables, map[string]Table{"delivery.pay": {Readers: []string{"payroll"}}})
	same(t, p.Sources["crm"], Source{
		Name: "crm", File: "data/*.txt", Format: "csv", OneRowPerPerson: true, Rest: catalog.Public,
		Columns: []SourceColumn{
			{Name: "Id", Class: catalog.Identifier, Subject: "customer", Person: 2},
			{Name: "2024", Class: catalog.Quasi},
			{Name: "spend", Type: "DECIMAL(9,2)"},
		},
	})
	steps := p.Pipelines[0].Steps
	same(
		t,
		steps[0],
		Step{
			Name:     "raw.customers",
			Pipeline: "sales",
			From:     "crm",
			To:       "raw.customers",
			Area:     catalog.Protected,
			Mode:     "append",
		},
	)
	same(t, steps[1], Step{
		Name: "release", Pipeline: "sales", SQL: "select 1", To: "delivery.out", Area: catalog.Open, Mode: "overwrite",
		Feedback: []string{"distilled.scores"},
		Anonymize: &Anonymize{
			Subject: "id", K: 2, L: 2,
			Columns: []Technique{
				{Column: "z", Kind: "pseudonymize", Domain: "delivery.out"},
				{Column: "y", Kind: "pseudonymize", Domain: "research"},
				{Column: "x", Kind: "prefix", Prefix: 3},
				{Column: "w", Kind: "truncate", Truncate: "10 minutes"},
				{Column: "v", Kind: "truncate", Truncate: "year"},
				{Column: "u", Kind: "bucket", Bucket: 0.5},
				{Column: "t", Kind: "ranges", Ranges: []float64{-1, 10, 26.5}},
				{Column: "s", Kind: "round", Round: -2},
				{Column: "r", Kind: "hierarchy", Hierarchy: "jobs.csv", Level: 2},
				{Column: "q", Kind: "drop"},
			},
			Aggregate: &Aggregate{By: []string{"x"}, Measures: []Measure{
				{Name: "n", Function: "count"},
				{Name: "buyers", Function: "count", Column: "id", Distinct: true},
				{Name: "tall", Function: "quantile", Column: `a "b"`, Quantile: 0.9},
				{Name: "d", Function: "count", Column: "distinctive"},
			}},
		},
	})
	same(t, steps[2].Anonymize, Anonymize{K: 5, L: 2, MaxSuppression: 0.1})
	same(t, steps[1].At.String(), "sluice.yaml:23")
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	p := files{rootFile: `version: 1
x-safe: &safe {area: protected, mode: append}
x-open: &open {area: open, sql: select 1}
pipelines:
  p:
    steps:
      - {mode: overwrite, <<: [*safe, *open], to: raw.a}
`}.load(t)
	same(
		t,
		p.Pipelines[0].Steps[0],
		Step{Name: "raw.a", Pipeline: "p", SQL: "select 1", To: "raw.a", Area: catalog.Protected, Mode: "overwrite"},
	)
}

func TestIncludes(t *testing.T) {
	f := files{
		rootFile:          "\ufeffversion: 1\r\ninclude: [parts/*.yaml, '*.yaml']\r\npipelines: {z: {steps: []}}\r\n",
		"parts/a.yaml":    "include: ../common/crm.yaml\npipelines: {a: {steps: [{from: crm, to: raw.a}]}}",
		"parts/b.yaml":    "include: ../common/crm.yaml\npipelines: {b: {steps: []}}",
		"parts/c.yaml":    "# nothing yet\n",
		"common/crm.yaml": "\nsources: {crm: {file: data/crm.csv}}",
	}
	p := f.load(t)
	same(t, []string{p.Pipelines[0].Name, p.Pipelines[1].Name, p.Pipelines[2].Name}, []string{"z", "a", "b"})
	same(
		t,
		[]string{p.Sources["crm"].File, p.Sources["crm"].At.String()},
		[]string{"data/crm.csv", "common/crm.yaml:2"},
	)
	if f.load(t).Digest != p.Digest {
		t.Error("the digest depends on the project's folder")
	}
	f["common/crm.yaml"] += " # changed"
	if f.load(t).Digest == p.Digest {
		t.Error("the digest ignores an included file")
	}
}

func TestMissingDefinition(t *testing.T) {
	if _, err := Load(t.TempDir()); fault.KindOf(err) != fault.NotFound ||
		!strings.Contains(err.Error(), "sluice init") {
		t.Errorf("got %v", err)
	}
	if _, err := Load(files{"sluice.yml": "version: 1"}.write(t)); fault.KindOf(err) != fault.Invalid {
		t.Errorf("with a sluice.yml, got %v", err)
	}
}

func TestReferenceModelIsAnOrdinaryList(t *testing.T) {
	p := Default(t.TempDir())
	referenceModel, _ := presets.ReadFile("presets/reference.yaml")
	for preset, zones := range map[string]int{"medallion": 3, "sharma": 5} {
		same(t, len(files{rootFile: "version: 1\nzones: " + preset}.load(t).Zones), zones)
	}
	if own := (files{rootFile: string(referenceModel)}).load(t); !reflect.DeepEqual(own.Zones, p.Zones) {
		t.Errorf("got %+v, want %+v", own.Zones, p.Zones)
	}
	same(t, p.zoneNames(), []string{"landing", "raw", "harmonized", "distilled", "explorative", "delivery"})
	for _, zone := range p.Zones {
		if zone.Sinks != (zone.Name == "delivery") ||
			zone.Name == "landing" && slices.Contains(zone.Readers, "steward") {
			t.Errorf("%+v admits too much", zone)
		}
	}
}

func TestOwnZonesGetDefaults(t *testing.T) {
	p := files{
		rootFile: "version: 1\nzones:\n- {name: Bronze, from: [sources, Gold]}\n- {name: gold, historized: " +
			"false, readers: []}",
	}.load(t)
	writers := []string{"admin", "engineer", "system"}
	same(t, p.Zones, []catalog.Zone{
		{
			Name: "bronze", Governed: true, Historized: true, Persistent: true, From: []string{"sources", "gold"},
			Readers: []string{"admin", "steward", "engineer", "system"}, Writers: writers,
		},
		{Name: "gold", Governed: true, Persistent: true, From: []string{}, Readers: []string{}, Writers: writers},
	})
}

func TestTableName(t *testing.T) {
	p := Default(t.TempDir())
	for text, want := range map[string]string{
		"RAW.Orders_2": "raw.orders_2", "raw.Ärzte": "raw.ärzte", "raw.顧客": "raw.顧客",
	} {
		if got, err := p.TableName(text); got != want || err != nil {
			t.Errorf("TableName(%q) = %q, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "orders", "raw.", ".a", "raw.a.b", "raw.../x", "raw.a/b", "raw.1a", "raw.a b", "raw.a\n", "raw.\xff",
		"nowhere.a", "raw." + strings.Repeat("x", 200),
	} {
		if got, err := p.TableName(text); fault.KindOf(err) != fault.Invalid {
			t.Errorf("TableName(%q) = %q, %v", text, got, err)
		}
	}
}

func TestTheDocumentedExampleLoads(t *testing.T) {
	page, err := os.ReadFile("../../../docs/definition.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
	same(t, files{rootFile: string(example)}.load(t).Name, "shop")
}

func BenchmarkThousandSteps(b *testing.B) {
	definition := "version: 1\npipelines:\n  p:\n    steps:\n"
	for i := range 1000 {
		definition += fmt.Sprintf(
			"      - {sql: select 1, to: raw.t%d, anonymize: {columns: {id: drop, zip: {prefix: 3}}}}\n",
			i,
		)
	}
	dir := files{rootFile: definition}.write(b)
	for b.Loop() {
		if _, err := Load(dir); err != nil {
			b.Fatal(err)
		}
	}
}
