//go:build integration

package executor_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine/spark"
	"github.com/sluice-data/sluice/internal/contract"
)

const clinic = `
sources:
  patients:
    file: patients*.csv
    columns:
      id: {class: identifier, subject: patient}
      zip: {class: quasi, type: string}
      age: quasi
      illness: sensitive
      "*": public
` + mainSteps + `      - {from: patients, to: raw.patients, area: protected}
`

func (p *project) writePatients(from, to int) {
	lines := "id,zip,age,illness,visits,note\n"
	for i := from; i < to; i++ {
		lines += fmt.Sprintf(
			"patient-%d,7%d%03d,%d,%s,%d,write to p%[1]d@example.org\n",
			i,
			i%3,
			i,
			20+i*i%47,
			[]string{"flu", "gout"}[i/3%2],
			i%5,
		)
	}
	p.write("patients.csv", lines)
}

func (c cluster) stepsDoTheSame(t *testing.T) {
	steps := onBoth(
		"harmonized.rows",
		`sql: "SELECT id, zip, age, illness FROM raw.patients", mode: append, anonymize: {max_suppression: 1,
          columns: {id: {pseudonymize: study}, zip: {prefix: 2}, age: {hierarchy: ages.csv, level: 1}}}`,
	) +
		onBoth(
			"harmonized.cells",
			`sql: "SELECT id, age, visits FROM raw.patients", anonymize: {columns: {age: {bucket: 5}},
          aggregate: {by: [age], small_groups: other, measures: {n: count(*), mean: avg(visits)}}}`,
		) +
		onBoth(
			"harmonized.latest",
			`sql: "SELECT id, age % 2 AS odd, visits FROM raw.patients", area: protected, mode: merge, key: id, order_by: visits,
          expectations: [{check: visits > 0, action: drop}]`,
		)
	tables := "tables:\n"
	for _, engine := range []string{"duckdb", "spark"} {
		tables += "  harmonized.latest_" + engine + ": {partition_by: [odd], unique: [[id]]}\n"
	}
	p := newProject(t, c.onDisk()+tables+clinic+steps)
	ages := ""
	for age := 20; age < 70; age++ {
		ages += fmt.Sprintf("%d,%s\n", age, []string{"it's young", `old \ ${x}`}[age/45])
	}
	p.write("ages.csv", ages)
	p.writePatients(0, 60)
	p.passAll()
	p.writePatients(40, 110)
	p.passAll()
	for _, table := range []string{"harmonized.rows", "harmonized.cells", "harmonized.latest"} {
		if p.wantSame(table); p.describe(table+"_spark").Rows == 0 {
			t.Errorf("%s has no rows to compare", table)
		}
	}
	_, err := p.Service().Privacy.Erase(
		t.Context(),
		owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "patient", Value: "patient-41"}},
	)
	must(t, err)
	p.wantRows("SELECT count(*) FROM harmonized.latest_spark WHERE id IN ('patient-41', 'patient-42')", "1")

	logs, key := strings.ToLower(c.Logs(t)), p.PseudonymKey(t, "study")
	wantIn(t, logs, "sha2(concat(")
	for _, mask := range []byte{0, 0x36, 0x5c} {
		masked := bytes.Clone(key[:12])
		for i := range masked {
			masked[i] ^= mask
		}
		for _, spelled := range []string{hex.EncodeToString(masked), base64.StdEncoding.EncodeToString(masked), strings.Trim(fmt.Sprintf("%d", masked), "[]"), "patient-41"} {
			if strings.Contains(logs, strings.ToLower(spelled)) {
				t.Errorf("Spark's logs or plans have %s", spelled)
			}
		}
	}
}

func (c cluster) nothingLeavesBeforeTheGate(t *testing.T) {
	p := newProject(
		t,
		"engine: spark\n"+c.onS3()+clinic+`      - {sql: "SELECT note FROM raw.patients", to: harmonized.notes}
      - {sql: "SELECT id, zip FROM raw.patients", to: harmonized.zips, anonymize: {}}
      - {sql: "SELECT id::INTEGER AS n FROM raw.patients", to: harmonized.numbers, area: protected}
`,
	)
	p.writePatients(0, 30)
	steps := p.run("ok denied denied failed")
	wantIn(t, fmt.Sprint(steps[1].Violations), "personal-data")
	wantIn(t, fmt.Sprint(steps[2].Violations), "suppression")
	if wantIn(t, steps[3].Error, "could not be converted"); strings.Contains(steps[3].Error+c.Logs(t), "patient-1") {
		t.Error("the value that failed is in the error or in Spark's logs")
	}
	if left := p.StoredFiles(t, "harmonized"); len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}

	// Hadoop keeps the encryption of its first use of a bucket.
	client, err := spark.Connect(t.Context(), definition.Spark{Address: c.Address}, "")
	must(t, err)
	must(
		t,
		errors.Join(
			client.Run(t.Context(), "INSERT OVERWRITE DIRECTORY 's3a://plain-data/first' USING parquet SELECT 1"),
			client.Close(),
		),
	)
	p = newProject(
		t,
		strings.Replace(
			c.onS3(),
			"protected-data",
			"plain-data",
			1,
		)+mainSteps+"      - {sql: SELECT 1 AS n, to: raw.one, engine: spark}\n",
	)
	wantIn(t, p.run("failed")[0].Error, "does not encrypt", "fs.s3a.bucket.plain-data.encryption.algorithm=AES256")
}

// slow takes each worker some seconds.
const slow = `SELECT n, md5(repeat(n::VARCHAR, 100000)) < '8' AS low FROM (FROM raw.numbers UNION ALL SELECT n + 1500 FROM raw.numbers)`

func (c cluster) faultsLoseAndDoubleNothing(t *testing.T) {
	p := newProject(
		t,
		c.onS3()+mainSteps+"      - {sql: \"FROM range(1500) t(n)\", to: raw.numbers}\n"+fmt.Sprintf(
			"      - {sql: %q, to: harmonized.low, mode: append, engine: spark}\n",
			slow,
		),
	)
	count := func(text string) int { return c.Count(t, text) }
	await := func(text string, before int) {
		for deadline := time.Now().Add(3 * time.Minute); count(text) <= before; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				log, _ := os.ReadFile(filepath.Join(c.Dir, "server.log"))
				t.Fatalf("Spark never logged %q:\n%s", text, log[max(0, len(log)-5000):])
			}
		}
	}
	// during strikes once the step's long stage has begun.
	during := func(strike func(cancel func())) executor.Status {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		const begun = "Running task"
		before, done := count(begun)+1, make(chan executor.Report)
		go func() {
			report, _ := p.Run(ctx, owner, executor.RunOptions{}) // its status tells
			done <- report
		}()
		await(begun, before)
		strike(cancel)
		return (<-done).Status
	}
	// The driver's word for it: a worker has several, by what the task was doing.
	const killed = "TaskKilled"
	cancelled := count(killed)
	if status := during(func(cancel func()) { cancel() }); status != executor.Cancelled {
		t.Fatalf("the cancelled run is %s", status)
	}
	await(killed, cancelled)
	if status := during(func(func()) { c.KillServer() }); status != executor.Failed {
		t.Fatalf("without its server, the run is %s", status)
	}
	c.RestartServer(t)
	if status := during(func(func()) { c.KillWorker() }); status != executor.OK {
		t.Fatalf("without a worker, the run is %s", status)
	}
	wantIn(t, c.Logs(t), "Lost executor")
	p.run("unchanged unchanged")
	p.wantRows("SELECT count(*), count(DISTINCT n), count(low) FROM harmonized.low", "3000 3000 3000")
}
