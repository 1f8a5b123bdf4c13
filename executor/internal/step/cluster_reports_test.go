//go:build integration

package step_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func (c cluster) reportsAreTheSame(t *testing.T) {
	// Some ages are rare, and one patient makes up most of a sum.
	reports := []string{
		`sql: "SELECT age // 3 AS band, count(*) AS n, count(*) / sum(count(*)) OVER () AS share
          FROM raw.patients GROUP BY 1 ORDER BY n DESC, band", anonymize: {max_suppression: 1}`,
		`sql: "WITH t AS (SELECT zip[1:2] AS area, age // 4 AS band, IF(zip = '70003', 9999, age) AS v FROM raw.patients)
          SELECT area, band, grouping(area, band) AS level, sum(v) AS total FROM t GROUP BY ROLLUP (1, 2)",
          anonymize: {small_groups: other}`,
		`sql: "PIVOT raw.patients ON illness IN (flu, gout) USING count(*) GROUP BY age", anonymize: {max_suppression: 1}`,
		`sql: "SELECT id, zip, IF(zip = '70003', 99999, age) AS v FROM raw.patients",
          anonymize: {max_share: 0.85, columns: {zip: {prefix: 2}}, aggregate: {by: [zip], measures: {total: sum(v)}}}`,
	}
	steps := ""
	for i, keys := range reports {
		steps += onBothEngines(fmt.Sprint("harmonized.r", i), keys)
	}
	p := projecttest.New(t, c.onDisk()+clinic+steps)
	writePatients(p, 0, 200)
	wantAllStepsPass(p)
	for i := range reports {
		table := fmt.Sprint("harmonized.r", i)
		wantSameOnBothEngines(p, table)
		embedded, spark := p.Describe(table+"_duckdb").Release, p.Describe(table+"_spark").Release
		if spark.Rows == 0 || spark.K != embedded.K || !reflect.DeepEqual(spark.Aggregates, embedded.Aggregates) {
			t.Errorf("%s has the report %+v, and on Spark %+v", table, *embedded, *spark)
		}
	}
	p.WantRows("FROM harmonized.r0_spark", p.QueryText("FROM harmonized.r0_spark ORDER BY n DESC, band"))
	p.WantRows("SELECT count(*) FROM harmonized.r1_spark WHERE total IS NULL", "1")
	p.WantRows("SELECT count(*) FROM harmonized.r3_spark WHERE total IS NULL", "1")
}
