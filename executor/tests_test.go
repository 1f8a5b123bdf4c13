package executor_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

const testedSteps = `
sources:
  orders:
    file: orders.csv
    columns: {id: {type: bigint}, total: {type: "decimal(10,2)"}}
pipelines:
  main:
    steps:
      - {from: orders, to: raw.orders, expectations: [{name: paid, check: total > 0, action: quarantine}]}
      - {name: daily, sql: "select day, sum(total) as revenue, max(zip) as zip from raw.orders group by 1", to: harmonized.daily}
      - {sql: "select id, total::double as total, [id] as ids from raw.orders where total < 100", to: harmonized.small, mode: view}
      - {name: sum, sql: "select sum(total) as total from harmonized.small", to: distilled.sum, expectations: [{name: low, check: total < 150}]}
      - {name: report, sql: "select zip, count(*) as n from raw.orders group by 1", to: distilled.zips, anonymize: {k: 5}}
      - {name: file, sql: "from read_csv('orders.csv')", to: distilled.file}
tests:
`

// outcomeOf puts a test's result on one line.
func outcomeOf(r contract.TestResult) string {
	missing, _ := json.Marshal(r.Missing)
	unexpected, _ := json.Marshal(r.Unexpected)
	return fmt.Sprintf("%s -%s +%s %s %s", r.Status, missing, unexpected, r.Error, r.Notes)
}

func TestUnitTestsOfSteps(t *testing.T) {
	cases := []struct{ test, want string }{
		{
			`step: daily, given: {raw.orders: [{day: 2024-01-02, total: 0.1}, {day: 2024-01-02, total: 0.20}, {zip: 01067}]},
			expect: [{zip: "01067"}, {DAY: "2024-1-2", revenue: 0.3}]`,
			"ok",
		},
		{`step: harmonized.daily, given: {raw.orders: t/in.csv}, expect: t/out.csv`, "ok"},
		{`step: daily, given: {raw.orders: []}, expect: []`, "ok"},
		{
			`step: daily, given: {raw.orders: [{total: 1}]}, expect: []`,
			`failed -null +[{"day":null,"revenue":1.00,"zip":null}]`,
		},
		{
			`step: daily, given: {raw.orders: [{total: 1}]}, expect: [{revenue: 1}, {revenue: 1}]`,
			`failed -[{"revenue":1.00}] +null`,
		},
		{
			`step: harmonized.small, given: {raw.orders: [{id: 9007199254740993, total: 1}]}, expect: [{id: 9007199254740992}]`,
			`failed -[{"id":9007199254740992}] +[{"id":9007199254740993}]`,
		},
		{`step: harmonized.small, given: {raw.orders: [{id: 1, total: 1}]}, expect: [{ids: [1]}]`, "ok"},
		{`step: sum, given: {raw.orders: [{total: 0.1}, {total: 0.2}, {total: 500}]}, expect: [{total: 0.3}]`, "ok"},
		{`step: sum, given: {harmonized.small: [{total: 500}]}, expect: [{total: 500}]`, "low: 1 of 1 rows fail"},
		{`step: raw.orders, given: {orders: [{id: 1, total: 1}, {id: 2, total: 0}]}, expect: [{id: 1}]`, "ok"},
		{
			`step: raw.orders_quarantine, given: {orders: [{id: 1, total: 1}, {id: 2, total: 0}]}, expect: [{id: 2, _reason: paid}]`,
			"ok",
		},
		{
			`step: report, given: {raw.orders: [{zip: a}]}, expect: [{zip: a, n: 1}]`,
			"ok -null +null  [these are the rows before anonymize",
		},
		{`step: daily, expect: []`, "the step reads raw.orders, which the test does not give"},
		{`step: sum, expect: []`, "the view harmonized.small, which the step reads, reads raw.orders"},
		{`step: daily, given: {raw.orders: [], raw.other: []}, expect: []`, "the step does not read raw.other"},
		{
			`step: daily, given: {raw.orders: [{totl: 1}]}, expect: []`,
			`raw.orders has no column "totl"; did you mean "total"`,
		},
		{`step: daily, given: {raw.orders: []}, expect: [{sum: 1}]`, `the step's result has no column "sum"`},
		{`step: daily, given: {raw.orders: [{day: soon}]}, expect: []`, `"soon" does not fit the column day`},
		{
			`step: daily, given: {raw.orders: [{total: 1}]}, expect: [{revenue: 1.004}]`,
			`"1.004" does not fit the column revenue`,
		},
		{`step: daily, given: {raw.orders: t/ragged.csv}, expect: []`, "t/ragged.csv:2: wrong number of fields"},
		{`step: daily, given: {raw.orders: t/titled.csv}, expect: []`, "t/titled.csv:1: a column has no name"},
		{`step: daily, given: {raw.orders: ../in.csv}, expect: []`, "not inside the project"},
		{`step: file, expect: []`, "invalid"},
	}
	definition := testedSteps
	for i, c := range cases {
		definition += fmt.Sprintf("  - {name: t%d, %s}\n", i, strings.Join(strings.Fields(c.test), " "))
	}
	p := projecttest.New(t, definition)
	p.WriteFile("orders.csv", "id,day,total,zip\n1,2024-01-01,5,01067\n")
	p.WriteFile("t/in.csv", "\uFEFFday;total\r\n2024-01-02;1.5\r\n;2\r\n")
	p.WriteFile("t/out.csv", "revenue,day\n2,\n1.50,2024-01-02\n")
	p.WriteFile("t/ragged.csv", "day,total\n2024-01-02\n")
	p.WriteFile("t/titled.csv", "Orders,\nday,total\n")

	report, err := p.Test(t.Context(), projecttest.Owner, executor.CheckOptions{})
	projecttest.Must(t, err)
	if report.Status != contract.TestFailed || len(report.Tests) != len(cases) {
		t.Fatalf("the report is %+v", report)
	}
	for i, c := range cases {
		got := outcomeOf(report.Tests[i])
		if !strings.Contains(got, c.want) || strings.HasPrefix(got, "ok") != strings.HasPrefix(c.want, "ok") {
			t.Errorf("%s\n got: %s\nwant: %s", c.test, got, c.want)
		}
	}
	_, err = p.Test(
		t.Context(),
		policy.Principal{Name: "ana", Roles: []string{"business_user"}},
		executor.CheckOptions{},
	)
	projecttest.WantError(t, err, "denied")
}

func TestAUnitTestNeedsNoLakeKeyOrSource(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SLUICE_KEY_FILE", filepath.Join(dir, "master.key"))
	stores := httptest.NewUnstartedServer(nil)
	stores.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("the catalog or the storage was called") }
	stores.Start()
	defer stores.Close()
	lake := fmt.Sprintf(
		"version: 1\ncatalog: neo4j://%s\nstorage: {location: s3://lake, endpoint: %q}",
		stores.Listener.Addr(),
		stores.URL,
	)
	projecttest.Must(t, os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(lake+testedSteps+`
  - {name: a, step: daily, given: {raw.orders: [{day: 2024-01-02, total: 1.5, zip: 01067}]}, expect: [{revenue: 1.50, zip: "01067"}]}
  - {name: b, step: sum, given: {raw.orders: []}, expect: []}
`), 0o644))
	p, err := executor.Open(t.Context(), executor.Options{Dir: dir, Scratch: true})
	projecttest.Must(t, err)
	defer func() { projecttest.Must(t, p.Close()) }()

	report, err := p.Test(t.Context(), projecttest.Owner, executor.CheckOptions{Select: []string{"+daily"}})
	projecttest.Must(t, err)
	if report.Status != contract.TestPassed || len(report.Tests) != 1 {
		t.Fatalf("the report is %+v", report)
	}
	projecttest.WantContains(t, outcomeOf(report.Tests[0]), "guessed from the given rows", "orders.csv")
	projecttest.Must(
		t,
		os.WriteFile(filepath.Join(dir, "orders.csv"), []byte("id,day,total,zip\n1,2024-01-01,5,a\n"), 0o644),
	)
	checked, err := p.CheckWith(t.Context(), projecttest.Owner, executor.CheckOptions{Select: []string{"+daily"}})
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, checked, "ok ok ok")
	_, err = p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.WantError(t, err, "without its lake")
	if files, _ := os.ReadDir(dir); len(files) != 2 {
		t.Errorf("the project has %v", files)
	}
}
