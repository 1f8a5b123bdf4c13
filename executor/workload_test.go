package executor_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
)

func fullSize() bool { return os.Getenv("SLUICE_TEST_FULL") == "1" }

// workloadSteps have a protected, a merged, a released and two streamed tables.
const workloadSteps = `
sources:
  people: {file: "in/*.csv", columns: {id: {class: identifier, subject: person}, name: identifier, zip: quasi, illness: sensitive, batch: public}}
  sensors: {http: true, columns: {owner: {class: identifier, subject: customer}, n: {class: public, type: integer}}}
tables: {delivery.people: {publish: delta}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected, mode: append}
      - {sql: from raw.people, to: harmonized.people, area: protected, mode: merge, key: id, order_by: batch}
      - {sql: "select id, zip, illness, batch from harmonized.people", to: delivery.people, anonymize: {columns: {id: pseudonymize}}}
      - {from: sensors, to: raw.readings, area: protected}
      - {sql: select n from raw.readings, stream: true, to: harmonized.numbers}
`

const secretName = "Zyxwvut"

// workload is a lake that is fed in numbered batches, and knows what each table may hold after a fault.
type workload struct {
	*project
	batches int
	// acknowledged has the batches whose messages must arrive, and reached the last batch that each table was seen to have.
	acknowledged []int
	reached      map[string]int
}

func newWorkload(t *testing.T, settings string) *workload {
	w := &workload{project: newProject(t, settings+workloadSteps), reached: map[string]int{}}
	w.addBatch(w.Project)
	w.run("ok ok ok ok ok ok")
	return w
}

// fork copies a local lake that is at rest.
func (w *workload) fork(t *testing.T) *workload {
	p := &project{t: t, dir: t.TempDir(), keyFile: w.keyFile}
	must(t, os.CopyFS(p.dir, os.DirFS(w.dir)))
	p.reopen()
	return &workload{p, w.batches, slices.Clone(w.acknowledged), maps.Clone(w.reached)}
}

// addBatch brings 20 people, of whom the last batch had 10, and two messages.
func (w *workload) addBatch(to *executor.Project) {
	w.batches++
	csv := "id,name,zip,illness,batch\n"
	for id := 10 * w.batches; id < 10*w.batches+20; id++ {
		csv += fmt.Sprintf("%d,%s,z%d,i%d,%d\n", id, secretName, id%2, id%3, w.batches)
	}
	w.write(fmt.Sprintf("in/%04d.csv", w.batches), csv)
	message := fmt.Sprintf("{\"owner\": %q, \"n\": %d}\n", secretName, w.batches)
	if _, err := to.Service().Registrar.Send(w.t.Context(), owner, "sensors", []byte(message+message)); err == nil {
		w.acknowledged = append(w.acknowledged, w.batches)
	}
}

func (p *project) wantVerified() executor.Verification {
	p.t.Helper()
	v, err := p.Verify(p.t.Context(), owner)
	if must(p.t, err); len(v.Findings) > 0 {
		p.t.Fatalf("verify finds %+v", v.Findings)
	}
	return v
}

// wantSound checks that each table has whole batches, none twice, and all that it had or that a report has acknowledged.
func (w *workload) wantSound(report executor.Report) {
	w.t.Helper()
	w.wantVerified()
	w.wantWholeBatches(report)
}

func (w *workload) wantWholeBatches(report executor.Report) {
	w.t.Helper()
	for _, step := range report.Steps {
		if step.Status == executor.OK || step.Status == executor.Unchanged {
			w.reached[step.Target] = w.batches
		}
	}
	var queries []string
	for _, table := range []string{"raw.people", "harmonized.people", "delivery.people"} {
		queries = append(
			queries,
			fmt.Sprintf("select '%s', max(batch), count(*), count(distinct batch), 0 from %[1]s", table),
		)
	}
	for _, table := range []string{"raw.readings", "harmonized.numbers"} {
		queries = append(
			queries,
			fmt.Sprintf(
				"select '%s', max(n), count(*), count(distinct n), count(distinct n) filter (n in %s) from %[1]s",
				table,
				strings.ReplaceAll(fmt.Sprint(w.acknowledged), " ", ","),
			),
		)
	}
	for row := range strings.SplitSeq(w.query(strings.Join(queries, " union all ")), "; ") {
		var table string
		var last, rows, batches, acknowledged int
		_, err := fmt.Sscan(row, &table, &last, &rows, &batches, &acknowledged)
		must(w.t, err)
		whole := batches == last && last >= w.reached[table]
		switch table {
		case "raw.people":
			whole = whole && rows == 20*last
		case "harmonized.people", "delivery.people":
			whole = whole && rows == 10*last+10
		default:
			due, _ := slices.BinarySearch(w.acknowledged, max(last, w.reached[table])+1)
			whole = rows == 2*batches && acknowledged == due
		}
		if !whole {
			w.t.Fatalf(
				"after %d batches, of which it had %d, the last, the rows, the batches and the acknowledged ones are: %s",
				w.batches,
				w.reached[table],
				row,
			)
		}
		w.reached[table] = max(last, w.reached[table])
	}
	for path, content := range w.files("") {
		if strings.Contains(content, secretName) {
			w.t.Fatalf("%s has a protected value in clear", path)
		}
	}
}

// wantRecovery checks that one run brings every table up to date.
func (w *workload) wantRecovery() {
	w.t.Helper()
	report, err := w.Run(w.t.Context(), owner, executor.RunOptions{})
	if must(w.t, err); report.Status != executor.OK || len(report.Notes) > 0 {
		w.t.Fatalf("the next run does not recover: %+v", report)
	}
	if w.wantWholeBatches(report); fullSize() {
		w.wantVerified()
	}
}
