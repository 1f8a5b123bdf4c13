//go:build integration

package step_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine/spark"
	"github.com/sluice-data/sluice/executor/internal/engine/sparktest"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	benchworkload "github.com/sluice-data/sluice/internal/workload"
)

// plainSparkSteps is the workload in Spark's own SQL: each table, and its query. The first two are the loads.
var plainSparkSteps = [][2]string{
	{"raw_customers", "SELECT * FROM customers_csv"},
	{"raw_orders", "SELECT * FROM orders_csv"},
	{"customers", "SELECT id, trim(name) AS name, lower(email) AS email, zip, born, channel FROM @raw_customers`"},
	{
		"orders",
		"SELECT order_id, customer_id, product, day, quantity * price AS amount FROM @raw_orders` WHERE quantity > 0",
	},
	{
		"facts",
		"SELECT c.id, c.zip, c.born, c.channel, o.product, o.day, o.amount FROM @orders` o JOIN @customers` c ON c.id = o.customer_id",
	},
	{
		"released",
		"WITH g AS (SELECT id, left(zip, 3) || '**' AS zip, trunc(born, 'year') AS born, product, day, amount FROM @facts`), " +
			"ok AS (SELECT zip, born FROM g GROUP BY ALL HAVING count(DISTINCT id) >= 5) " +
			"SELECT sha2('secret' || id, 256) AS id, zip, born, product, day, amount FROM g SEMI JOIN ok USING (zip, born) ORDER BY rand()",
	},
	{
		"revenue",
		"SELECT left(zip, 2) || '***' AS zip, channel, sum(amount) AS revenue, count(*) AS orders FROM @facts` GROUP BY ALL HAVING count(DISTINCT id) >= 5",
	},
}

// BenchmarkSpark times the workload through Sluice and sent straight to Spark, in turns, after one round to warm up.
func BenchmarkSpark(b *testing.B) {
	b.Run("governed-on-cluster", func(b *testing.B) {
		c := sparktest.Start(b)
		compareWithSpark(b, c, fmt.Sprintf("engine: spark\nspark: {address: %q}\nencryption: storage\n", c.Address), 2)
	})
	b.Run("embedded-beside-local", func(b *testing.B) {
		compareWithSpark(b, sparktest.Start(b, "spark.master=local[*]", "spark.driver.memory=4g"), "", 0)
	})
}

// compareWithSpark times the steps from the first one given on.
func compareWithSpark(b *testing.B, c *sparktest.Cluster, settings string, first int) {
	check := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	dir := b.TempDir()
	b.Setenv("SLUICE_KEY_FILE", filepath.Join(b.TempDir(), "master.key"))
	openDuckDB(b, strings.ReplaceAll(benchworkload.Generate, ") to '", ") to '"+dir+"/"))
	check(
		os.WriteFile(
			filepath.Join(dir, "sluice.yaml"),
			[]byte(
				settings+strings.Replace(
					benchworkload.Definition,
					"      - name: customers\n",
					"  rest:\n    steps:\n      - name: customers\n",
					1,
				),
			),
			0o600,
		),
	)
	p, err := executor.Open(b.Context(), executor.Options{Dir: dir})
	check(err)
	client, err := spark.Connect(b.Context(), definition.Spark{Address: c.Address}, dir)
	check(err)
	defer func() { check(cmp.Or(client.Close(), p.Close())) }()
	for name, columns := range map[string]string{
		"customers": "id BIGINT, name STRING, email STRING, zip STRING, born DATE, channel STRING",
		"orders":    "order_id BIGINT, customer_id BIGINT, product STRING, day DATE, quantity BIGINT, price DOUBLE",
	} {
		check(
			client.Run(
				b.Context(),
				fmt.Sprintf(
					"CREATE TEMP VIEW %s_csv (%s) USING csv OPTIONS (path '%s/%[1]s.csv', header true)",
					name,
					columns,
					dir,
				),
			),
		)
	}
	var governed, plain []float64
	round := func(first int) {
		started := time.Now()
		report, err := p.Run(
			b.Context(),
			projecttest.Owner,
			executor.RunOptions{Full: true, Pipeline: map[bool]string{true: "rest"}[first > 0]},
		)
		check(err)
		if report.Status != executor.OK {
			b.Fatalf("%+v", report.Steps)
		}
		var steps []float64
		governed = append(governed, time.Since(started).Seconds())
		for _, step := range plainSparkSteps[first:] {
			started = time.Now()
			check(
				client.Run(
					b.Context(),
					fmt.Sprintf(
						"INSERT OVERWRITE DIRECTORY '%s/%s' USING parquet %s",
						dir,
						step[0],
						strings.ReplaceAll(step[1], "@", "parquet.`"+dir+"/"),
					),
				),
			)
			steps = append(steps, time.Since(started).Seconds())
		}
		plain = append(plain, 0)
		var each string
		for i, seconds := range steps {
			plain[len(plain)-1] += seconds
			each += fmt.Sprintf(" %s %.1f/%.1f", report.Steps[i].Name, report.Steps[i].Seconds, seconds)
		}
		b.Log("seconds through Sluice/straight:" + each)
	}
	round(0)
	for governed, plain = nil, nil; b.Loop(); {
		round(first)
	}
	slices.Sort(governed)
	slices.Sort(plain)
	b.ReportMetric(governed[b.N/2], "sluice-s")
	b.ReportMetric(plain[b.N/2], "spark-s")
	b.ReportMetric(governed[b.N/2]/plain[b.N/2], "sluice/spark")
}
