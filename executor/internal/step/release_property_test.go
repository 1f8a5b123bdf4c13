package step_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// randomPeople has a row or several for each person, some of nobody, and skewed values with NULLs.
// The public column who repeats the subject, so that a test can count people in any release.
func randomPeople(r *rand.Rand, rows, people int) string {
	csv := "id,who,zip,age,born,illness,one\n"
	for range rows {
		id := r.IntN(people)
		own := rand.New(rand.NewPCG(uint64(id), 7))
		fields := []string{
			fmt.Sprint(id),
			fmt.Sprintf("%d%d%d", own.IntN(1+own.IntN(4)), own.IntN(2), own.IntN(2)),
			fmt.Sprint(20 + own.IntN(1+own.IntN(40))),
			fmt.Sprintf("198%d-0%d-11", own.IntN(3), 1+own.IntN(6)),
			fmt.Sprint("illness ", r.IntN(4)),
		}
		if blank := own.IntN(40); blank < len(fields) {
			fields[blank] = ""
		}
		csv += fields[0] + "," + strings.Join(fields, ",") + ",1\n"
	}
	return csv
}

func TestNoReleasedGroupIsUnderK(t *testing.T) {
	seeds, seen := uint64(4), map[string]int{}
	if os.Getenv("SLUICE_TEST_FULL") != "" {
		seeds = 200
	}
	for seed := range seeds {
		r := rand.New(rand.NewPCG(seed, 5))
		pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
		k := 5 + r.IntN(4)
		block := fmt.Sprintf(
			"k: %d, max_suppression: %s, columns: {zip: %s, age: %s, born: %s",
			k,
			pick("0.1", "0.5", "1"),
			pick("{prefix: auto}", "{prefix: 1}", "{hierarchy: zips.csv, level: auto}", "redact"),
			pick("{bucket: auto}", "{bucket: 20}", "{ranges: [30]}", "{round: -1}"),
			pick("{truncate: auto}", "{truncate: 10 years}"),
		)
		const aggregate = "}, aggregate: {by: [zip, age, born], measures: {people: count(distinct who), total: sum(one)}"
		kinds := map[string]string{
			"rows":   "}",
			"named":  ", id: pseudonymize}",
			"cells":  aggregate + "}",
			"folded": aggregate + ", small_groups: other}",
		}
		steps := ""
		for _, kind := range slices.Sorted(maps.Keys(kinds)) {
			steps += fmt.Sprintf(
				"      - {sql: from raw.people, to: delivery.%s, mode: %s, anonymize: {%s}}\n",
				kind,
				pick("append", "append", "overwrite"),
				block+kinds[kind],
			)
		}
		p, zips := projecttest.New(t, projecttest.People+steps), ""
		for zip := range 400 {
			zips += fmt.Sprintf("%03d,%02d,%d,*\n", zip, zip/10, zip/100)
		}
		p.WriteFile("zips.csv", zips)
		for range 2 {
			p.WriteFile("people.csv", randomPeople(r, 20+r.IntN(300), 10+r.IntN(200)))
			report, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
			projecttest.Must(t, err)
			for _, step := range report.Steps[1:] {
				seen[fmt.Sprint(step.Target, " ", step.Status)]++
				switch {
				case step.Status == executor.Denied:
					if rule := step.Violations[0].Rule; rule != "suppression" && rule != "pseudonym" {
						t.Errorf("seed %d: %+v", seed, step)
					}
				case step.Status != executor.OK:
					t.Fatalf("seed %d: %+v", seed, step)
				case step.Release.Rows > 0:
					checkGroups(p, seed, step, k)
				}
			}
		}
	}
	for _, kind := range []string{"rows", "named", "cells", "folded"} {
		if seen["delivery."+kind+" ok"] < int(seeds) {
			t.Errorf("too few releases were checked: %v", seen)
		}
	}
}

func checkGroups(p *projecttest.Project, seed uint64, step executor.StepReport, k int) {
	p.T.Helper()
	r, groups := step.Release, "(select count(distinct who) as people, count(distinct illness) as l, count(*) as total from "+step.Target+" group by zip, age, born)"
	if r.PublicRisk == nil {
		groups = "(select *, 2 as l from " + step.Target + ")"
	}
	var smallest, l, count, rows int64
	var average float64
	_, err := fmt.Sscan(
		p.QueryText("select min(people), min(l), count(*), sum(total), sum(total / people) / sum(total) from "+groups),
		&smallest,
		&l,
		&count,
		&rows,
		&average,
	)
	projecttest.Must(p.T, err)
	reported := r.K == smallest && math.Abs(r.Risk.Average-average) < 1e-6 ||
		r.Bounds && r.K <= smallest && r.Risk.Average >= average-1e-6
	addsUp := rows == r.InputRows-r.WithheldRows && (step.Target != "delivery.folded" || r.WithheldRows == 0)
	if smallest < int64(k) || l < 2 || r.K < int64(k) || r.Groups != count || !reported || !addsUp {
		p.T.Errorf(
			"seed %d: %s has k = %d, l = %d, %d groups, %d rows and a risk of %v, and reports %+v",
			seed,
			step.Target,
			smallest,
			l,
			count,
			rows,
			average,
			r,
		)
	}
}
