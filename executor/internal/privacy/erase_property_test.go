package privacy_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/connector/blob/blobtest"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

// Random days of loads, appends, copies, histories, joins and releases, and then a rename and erasures.
func TestAfterAnErasureTheSubjectIsInNoFile(t *testing.T) {
	seeds := uint64(1)
	if os.Getenv("SLUICE_TEST_FULL") != "" {
		seeds = 40
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { eraseFromRandomLake(t, rand.New(rand.NewPCG(seed, 4))) })
	}
}

func eraseFromRandomLake(t *testing.T, random *rand.Rand) {
	mode := func() string { return []string{"overwrite", "append"}[random.IntN(2)] }
	p := projecttest.New(t, fmt.Sprintf(`
sources:
  people:
    file: people*.csv
    columns: {id: {class: identifier, subject: person}, name: identifier, town: quasi, illness: sensitive}
  visits:
    file: visits*.csv
    columns: {person: {references: people.id}, note: sensitive, id: public}
  tests:
    file: tests*.csv
    columns: {visit: {references: visits.id}, result: sensitive}
  scans:
    blobs: scans/*
    name_pattern: scans/(?P<visit>visit[0-9]+)-
    columns: {visit: {references: visits.id}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected, mode: %s}
      - {from: visits, to: raw.visits, area: protected, mode: %s}
      - {from: tests, to: raw.tests, area: protected, mode: %s}
      - {from: scans, to: raw.scans, area: protected, mode: %s}
      - {sql: "select person, content from raw.scans join raw.visits on visit = id", to: harmonized.scans, area: protected}
      - {sql: "select p.id, name, result from raw.people p join raw.visits v on person = p.id join raw.tests on visit = v.id", to: harmonized.wide, area: protected, mode: %s}
      - {sql: "select town, list(name) as names from raw.people group by town", to: harmonized.towns, area: protected}
      - {sql: "from raw.visits", to: explorative.hidden, area: protected, mode: %s, anonymize: {columns: {person: pseudonymize}}}
      - {sql: "from raw.tests", to: harmonized.tests, area: protected, expectations: [{check: "hash(visit) %% 2 = 0", action: quarantine}]}
      - {area: protected, vault: {from: raw.people, zone: harmonized, hubs: {person: id}, satellites: {person: {of: person, columns: [name]}}}}
      - {area: protected, vault: {from: raw.visits, zone: harmonized, hubs: {visit: id, person: person}, links: {came: [visit, person]}, satellites: {visit: {of: visit, columns: [note]}}}}
      - {sql: "from raw.people", to: harmonized.people_then, area: protected, mode: history, key: id, deletes: missing}
      - {sql: "select person, max(note) as note, count(*) as n from raw.visits group by 1", to: harmonized.visitors, area: protected, mode: history, key: person, deletes: missing}
      - sql: select id, name, note from harmonized.people_then p join harmonized.visitors v on id = person
        join: {time: [harmonized.people_then.valid_from, harmonized.visitors.valid_from], within: 1h}
        to: distilled.pairs
        area: protected
      - {sql: "select id, town, illness from raw.people", to: delivery.people, mode: %s, anonymize: {max_suppression: 1, columns: {id: pseudonymize}}}
`, mode(), mode(), mode(), mode(), mode(), mode(), mode()))
	count := 0
	for batch := range 1 + random.IntN(3) {
		people, visits, tests := "id,name,town,illness\n", "id,person,note\n", "visit,result\n"
		for range 14 + random.IntN(6) {
			count++
			people += fmt.Sprintf("key%dz,name%dz,town%d,illness%d\n", count, count, random.IntN(3), random.IntN(3))
			person := 1 + random.IntN(count)
			visits += fmt.Sprintf("visit%d,key%dz,note%dz\n", count, person, person)
			tests += fmt.Sprintf("visit%d,result%dz\n", count, person)
			p.WriteFile(
				fmt.Sprintf("scans/visit%d-file%dz.jpg", count, person),
				fmt.Sprintf("%sscan%dz", blobtest.Photo("2020:01:01 00:00:00", true), person),
			)
		}
		for name, text := range map[string]string{"people": people, "visits": visits, "tests": tests} {
			p.WriteFile(fmt.Sprintf("%s%d.csv", name, batch), text)
		}
		p.MustRun()
	}
	p.WriteFile(
		"sluice.yaml",
		strings.ReplaceAll(p.ReadFile("sluice.yaml"), "harmonized.visitors", "harmonized.guests")+
			"tables: {harmonized.guests: {renamed_from: harmonized.visitors}}\n",
	)
	p.Reopen()
	p.WantRunWith(executor.RunOptions{Select: []string{"distilled.pairs"}}, "unchanged")
	projecttest.WantContains(t, p.DecodedFiles(), "file1z", "scan1z")
	// The first person has the first visit. The others are erased as a list, which also names a stranger.
	others := random.Perm(count - 1)
	for _, people := range [][]int{{1}, {2 + others[0], 2 + others[1]}} {
		var keys, numbers []string
		for _, person := range people {
			keys = append(keys, fmt.Sprintf("key%dz", person))
			numbers = append(numbers, fmt.Sprint(person))
		}
		traces := regexp.MustCompile(`(key|name|note|result|file|scan)(` + strings.Join(numbers, "|") + `)z`)
		if !traces.MatchString(p.DecodedFiles()) {
			t.Fatalf("the people %v were never in the lake", people)
		}
		if len(keys) > 1 {
			keys = append(keys, "stranger")
		}
		c, err := eraseList(p, contract.Subject{Kind: "person"}, false, keys...)
		if err != nil || c.Status != contract.ErasureDone || len(c.NotFound) != len(keys)-len(people) {
			t.Errorf("the certificate is %+v: %v", c, err)
		}
		_, err = p.Run(t.Context(), projecttest.Owner, executor.RunOptions{Full: len(people) > 1})
		if err != nil || traces.MatchString(p.DecodedFiles()) {
			t.Errorf("%v; the lake still has %q", err, traces.FindAllString(p.DecodedFiles(), 5))
		}
		p.WantRows(
			"select count(*) from (select town from delivery.people group by 1 having count(distinct id) < 5 or count(distinct illness) < 2)",
			"0",
		)
	}
	p.WantRows("select count(*) from raw.people", fmt.Sprint(count-3))
	p.WantVerified()
}
