//go:build integration

package detect

import (
	"cmp"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/nyaruka/phonenumbers"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"

	"github.com/sluice-data/sluice/internal/publicdata"
)

// sample is a column in which each value holds one of Kind, or, without a Kind, nothing.
type sample struct {
	Kind, Source, Name string
	Values             []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func generated(t *testing.T) (samples []sample) {
	t.Helper()
	python := os.Getenv("SLUICE_TEST_PYTHON")
	if python == "" {
		t.Fatal("SLUICE_TEST_PYTHON is not set; run `make test-integration`")
	}
	command := exec.CommandContext(
		t.Context(),
		python,
		"testdata/generate.py",
		cmp.Or(os.Getenv("SLUICE_TEST_SEED"), "2"),
	)
	command.Stderr = os.Stderr
	output, err := command.Output()
	must(t, err)
	must(t, json.Unmarshal(output, &samples))
	return samples
}

// tpch has all its columns as text, but for the made-up phone numbers.
func tpch(t *testing.T) (samples []sample) {
	t.Helper()
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	must(t, err)
	defer db.Close() //nolint:errcheck // it only frees memory
	_, err = db.ExecContext(t.Context(), "CALL dbgen(sf = 0.01)")
	must(t, err)
	for _, table := range strings.Fields("customer lineitem nation orders part partsupp region supplier") {
		var encoded string
		must(
			t,
			db.QueryRowContext(
				t.Context(),
				`SELECT to_json(list(c))::VARCHAR FROM (SELECT {source: 'TPC-H', name: n, "values": list(v)} AS c
			FROM (UNPIVOT (SELECT COLUMNS(*)::VARCHAR FROM `+table+`) ON COLUMNS(*) INTO NAME n VALUE v) WHERE n `+
					`NOT LIKE '%phone' GROUP BY n)`,
			).Scan(&encoded),
		)
		var columns []sample
		must(t, json.Unmarshal([]byte(encoded), &columns))
		samples = append(samples, columns...)
	}
	return samples
}

func adult(t *testing.T) (samples []sample) {
	t.Helper()
	dir, err := publicdata.Find("adult")
	must(t, err)
	if dir == "" {
		t.Logf("Adult is left out: %s is not set", publicdata.Variable)
		return nil
	}
	content, err := os.ReadFile(filepath.Join(dir, "adult.csv"))
	must(t, err)
	reader := csv.NewReader(strings.NewReader(string(content)))
	reader.Comma = ';'
	rows, err := reader.ReadAll()
	must(t, err)
	for i, name := range rows[0] {
		column := sample{Source: "Adult", Name: name}
		for _, row := range rows[1:] {
			column.Values = append(column.Values, row[i])
		}
		samples = append(samples, column)
	}
	return samples
}

// examplePhones are libphonenumber's fixed and mobile numbers of each region. They test the reading, since it is also
// what validates them.
func examplePhones() sample {
	s := sample{Kind: "phone", Source: "examples", Name: "c"}
	for region := range phonenumbers.GetSupportedRegions() {
		for _, kind := range []phonenumbers.PhoneNumberType{phonenumbers.FIXED_LINE, phonenumbers.MOBILE} {
			if number := phonenumbers.GetExampleNumberForType(region, kind); number != nil {
				s.Values = append(
					s.Values,
					phonenumbers.Format(number, phonenumbers.E164),
					phonenumbers.Format(number, phonenumbers.INTERNATIONAL),
				)
			}
		}
	}
	return s
}

// judge returns, by kind, how many of a sample's values have a match, and how many of those the gate counts.
func judge(t *testing.T, gate *policy.Gate, s sample) (matched, upheld map[string]int) {
	t.Helper()
	var tally Tally
	detector, byValue := For(s.Name), make([][]Match, len(s.Values))
	for row, value := range s.Values {
		byValue[row] = detector.Find(nil, value)
		for _, m := range byValue[row] {
			tally.Add(m, int64(row+1))
		}
	}
	denied := map[string]bool{}
	for _, f := range tally.Findings(s.Name) {
		decision, err := gate.Decide(t.Context(), policy.Input{
			Action:   "write",
			Phase:    "after",
			Target:   &policy.Target{Area: catalog.Open},
			Measured: &policy.Measured{Rows: 1, Findings: []policy.Finding{f}},
		})
		must(t, err)
		denied[f.Kind+f.Evidence] = slices.ContainsFunc(
			decision.Violations,
			func(v catalog.Violation) bool { return v.Rule == "personal-data" },
		)
	}
	matched, upheld = map[string]int{}, map[string]int{}
	for _, matches := range byValue {
		for kind := Email; kind < kindCount; kind++ {
			if slices.ContainsFunc(matches, func(m Match) bool { return m.Kind == kind && m.found() }) {
				matched[kind.String()]++
			}
			if slices.ContainsFunc(
				matches,
				func(m Match) bool { return m.Kind == kind && m.found() && denied[kind.String()+m.Evidence.String()] },
			) {
				upheld[kind.String()]++
			}
		}
	}
	return matched, upheld
}

// TestIntegrationPrecisionAndRecall prints the table in docs/detector.md.
func TestIntegrationPrecisionAndRecall(t *testing.T) {
	gate, err := policy.Load(t.Context(), "", nil)
	must(t, err)
	recall := map[string]float64{}
	rightMatches, matches := map[string]int{}, map[string]int{}
	rightUpheld, allUpheld := map[string]int{}, map[string]int{}
	ordinaryColumns, ordinaryValues := 0, 0
	for _, s := range slices.Concat(generated(t), tpch(t), adult(t), []sample{examplePhones()}) {
		matched, upheld := judge(t, gate, s)
		for kind := range matched {
			matches[kind] += matched[kind]
			allUpheld[kind] += upheld[kind]
			if kind != s.Kind && upheld[kind] > 0 {
				t.Logf("%d values of %s %s are taken for %s", upheld[kind], s.Kind, s.Source, kind)
			}
		}
		if s.Kind == "" {
			ordinaryColumns++
			ordinaryValues += len(s.Values)
			if len(upheld) > 0 {
				t.Errorf("the ordinary column %s of %s is denied: %v", s.Name, s.Source, upheld)
			}
			continue
		}
		rightMatches[s.Kind] += matched[s.Kind]
		rightUpheld[s.Kind] += upheld[s.Kind]
		recall[s.Kind+s.Source] = percent(upheld[s.Kind], len(s.Values))
		if upheld[s.Kind] == 0 && (s.Kind != "nl_bsn" || s.Source == "named") {
			t.Errorf("a column of %s, %s, is allowed", s.Kind, s.Source)
		}
	}
	var table strings.Builder
	for _, kind := range kindNames[Email:] {
		precision := percent(rightUpheld[kind], allUpheld[kind])
		fmt.Fprintf(
			&table,
			"| `%s` | %.1f | %.1f | %.1f | %.1f | %.1f |\n",
			kind,
			recall[kind+"alone"],
			recall[kind+"in text"],
			recall[kind+"named"],
			precision,
			percent(rightMatches[kind], matches[kind]),
		)
		if precision < 95 || recall[kind+"named"] < 95 {
			t.Errorf("%s has a precision or a recall under 95%%", kind)
		}
	}
	t.Logf("%d ordinary columns with %d values; recall of the %d example phone numbers: %.1f\n%s",
		ordinaryColumns, ordinaryValues, len(examplePhones().Values), recall["phoneexamples"], &table)
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
