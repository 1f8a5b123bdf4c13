package projecttest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
)

// FullSize reports whether the tests of faults and load are to run at full size, as under `make test-full`.
func FullSize() bool { return os.Getenv("SLUICE_TEST_FULL") == "1" }

// workloadDefinition has a protected, a merged, a released and two streamed tables.
const workloadDefinition = `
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

// SecretName is the name of every person in a Workload. It is protected, so it must never be found in clear.
const SecretName = "Zyxwvut"

// Workload is a project that is fed in numbered batches, and knows what each table may hold after a fault.
type Workload struct {
	*Project
	batches int
	// acknowledged are the batches whose messages were accepted, and so must arrive.
	acknowledged []int
	// lastSeen is the last batch that each table is known to have.
	lastSeen map[string]int
}

// NewWorkload returns a workload that has loaded its first batch. The settings go at the top of its definition.
func NewWorkload(t *testing.T, settings string) *Workload {
	w := &Workload{Project: New(t, settings+workloadDefinition), lastSeen: map[string]int{}}
	w.AddBatch()
	w.WantRun("ok ok ok ok ok ok")
	return w
}

// Copy returns a copy of the workload for another test. The lake must be local, and not in use.
func (w *Workload) Copy(t *testing.T) *Workload {
	return &Workload{w.Project.Copy(t), w.batches, slices.Clone(w.acknowledged), maps.Clone(w.lastSeen)}
}

// CopyWithoutLake returns a folder with the workload's source files and its definition under other settings.
// The project is not open, and has no lake until a backup is restored into it.
func (w *Workload) CopyWithoutLake(settings string) *Workload {
	p := &Project{T: w.T, Dir: w.T.TempDir(), KeyFile: w.KeyFile}
	p.WriteFile("sluice.yaml", "version: 1\n"+settings+workloadDefinition)
	Must(w.T, os.CopyFS(filepath.Join(p.Dir, "in"), os.DirFS(filepath.Join(w.Dir, "in"))))
	return &Workload{p, w.batches, slices.Clone(w.acknowledged), map[string]int{}}
}

// AddBatch writes a file of 20 people, 10 of whom were in the last batch, and sends two messages.
func (w *Workload) AddBatch() { w.AddBatchThrough(w.Project.Project) }

// AddBatchThrough is like AddBatch, but sends the messages through another instance of the project, which may fail.
func (w *Workload) AddBatchThrough(to *executor.Project) {
	w.batches++
	csv := "id,name,zip,illness,batch\n"
	for id := 10 * w.batches; id < 10*w.batches+20; id++ {
		csv += fmt.Sprintf("%d,%s,z%d,i%d,%d\n", id, SecretName, id%2, id%3, w.batches)
	}
	w.WriteFile(fmt.Sprintf("in/%04d.csv", w.batches), csv)
	message := fmt.Sprintf("{\"owner\": %q, \"n\": %d}\n", SecretName, w.batches)
	if _, err := to.Service().Registrar.Send(w.T.Context(), Owner, "sensors", []byte(message+message)); err == nil {
		w.acknowledged = append(w.acknowledged, w.batches)
	}
}

// WantIntact verifies the lake, and checks that each table has only whole batches and none twice. No table may lack a
// batch that it had before, or that the report says it has.
func (w *Workload) WantIntact(report executor.Report) {
	w.T.Helper()
	w.WantVerified()
	w.wantWholeBatches(report)
}

func (w *Workload) wantWholeBatches(report executor.Report) {
	w.T.Helper()
	for _, step := range report.Steps {
		if step.Status == executor.OK || step.Status == executor.Unchanged {
			w.lastSeen[step.Target] = w.batches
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
	for row := range strings.SplitSeq(w.QueryText(strings.Join(queries, " union all ")), "; ") {
		var table string
		var last, rows, batches, acknowledged int
		_, err := fmt.Sscan(row, &table, &last, &rows, &batches, &acknowledged)
		Must(w.T, err)
		whole := batches == last && last >= w.lastSeen[table]
		switch table {
		case "raw.people":
			whole = whole && rows == 20*last
		case "harmonized.people", "delivery.people":
			whole = whole && rows == 10*last+10
		default:
			due, _ := slices.BinarySearch(w.acknowledged, max(last, w.lastSeen[table])+1)
			whole = rows == 2*batches && acknowledged == due
		}
		if !whole {
			w.T.Fatalf(
				"after %d batches, of which it had %d, the last, the rows, the batches and the acknowledged ones are: %s",
				w.batches,
				w.lastSeen[table],
				row,
			)
		}
		w.lastSeen[table] = max(last, w.lastSeen[table])
	}
	for path, content := range w.StateFiles("") {
		if strings.Contains(content, SecretName) {
			w.T.Fatalf("%s has a protected value in clear", path)
		}
	}
}

// WantRecovery checks that one run brings every table up to date.
func (w *Workload) WantRecovery() {
	w.T.Helper()
	report, err := w.Run(w.T.Context(), Owner, executor.RunOptions{})
	Must(w.T, err)
	if report.Status != executor.OK || len(report.Notes) > 0 {
		w.T.Fatalf("the next run does not recover: %+v", report)
	}
	w.wantWholeBatches(report)
	if FullSize() {
		w.WantVerified()
	}
}
