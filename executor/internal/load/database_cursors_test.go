//go:build integration

package load_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// inZone makes a whole number of hours from UTC the zone of the server's new sessions.
func (s server) inZone(t *testing.T, hours int) {
	set := func(hours int) {
		_, err := s.Admin.Exec(s.either(
			fmt.Sprintf("alter database shop set timezone = 'ZONE%+d'", -hours), // POSIX counts westwards
			fmt.Sprintf("set global time_zone = '%+03d:00'", hours)))
		projecttest.Must(t, err)
	}
	set(hours)
	t.Cleanup(func() { set(5) })
}

func (s server) waitsForLateCommits(t *testing.T) {
	const byHand = "query: \"select * from late where seen < now() - interval '300' second\", cursor: seen"
	local, zoned := s.either("timestamp", "datetime"), s.either("timestamptz", "timestamp")
	for _, c := range []struct {
		name, column, database string
		server, writers        int // hours from UTC
	}{
		{"west", local, "table: late, cursor: seen, cursor_lag: 300s", -5, -5},
		{"east", local, "query: select * from late, cursor: seen, cursor_lag: 300s", 5, 5},
		{"writers elsewhere", local, "table: late, cursor: seen, cursor_lag: 300s, cursor_zone: Asia/Tokyo", -5, 9},
		{"with a zone", zoned, "table: late, cursor: seen, cursor_lag: 300s", -5, 5},
		{"in the query", local, byHand, -5, -5},
	} {
		t.Run(c.name, func(t *testing.T) {
			s.exec(t, "drop table if exists late; create table late (id int primary key, seen "+c.column+")")
			insert := func(id int, age time.Duration) {
				layout := time.DateTime
				if c.column == zoned {
					layout += "-07:00"
				}
				seen := time.Now().Add(-age).In(time.FixedZone("", c.writers*3600))
				s.exec(t, fmt.Sprintf("insert into late values (%d, '%s')", id, seen.Format(layout)))
			}
			s.inZone(t, c.server)
			insert(1, 20*time.Minute)
			insert(3, time.Minute)
			p := projecttest.New(t, loadDefinition(c.database, "", "mode: append"))
			notes := fmt.Sprint(p.WantRun("ok")[0].Notes)
			if advised := strings.Contains(notes, "cursor_lag"); advised != (c.database == byHand) {
				t.Errorf("the notes are %s", notes)
			}
			p.WantRows("select id from raw.t", "1")
			insert(2, 2*time.Minute)
			p.WantRun("unchanged")
			p.Edit("300", "30") // in place of waiting
			p.WantRun("ok")
			p.WantRows("select id from raw.t order by 1", "1; 2; 3")
		})
	}
	p := projecttest.New(t, loadDefinition("table: late, cursor: id, cursor_lag: 5m", "", "mode: append"))
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "cursor_lag", "INTEGER")
}

func (s server) waitsWhileClocksGoBack(t *testing.T) {
	// A zone whose summer time, an hour ahead of UTC, ends in half an hour.
	summer := time.Now().UTC().Add(time.Hour)
	end := summer.Add(30 * time.Minute)
	day := end.YearDay() - 1
	s.exec(
		t,
		fmt.Sprintf(
			"alter database shop set timezone = 'STD0DST,%d,%d/%s'",
			(day+180)%365,
			day,
			end.Format(time.TimeOnly),
		),
	)
	t.Cleanup(func() { s.exec(t, "alter database shop reset timezone") })
	s.exec(
		t,
		fmt.Sprintf("create table autumn (id int, seen timestamp); insert into autumn values (1, '%s'), (2, '%s')",
			summer.Add(-70*time.Minute).Format(time.DateTime), summer.Add(-10*time.Minute).Format(time.DateTime)),
	)
	p := projecttest.New(t, loadDefinition("table: autumn, cursor: seen, cursor_lag: 5m", "", "mode: append"))
	p.WantRun("ok")
	p.WantRows("select id from raw.t", "1")
}

func (s server) stopsAtACursorWithoutEnd(t *testing.T) {
	values := []string{"9999-12-31"}
	if s.postgres {
		values = append(values, "infinity", "10000-01-01")
	}
	s.exec(t, "create table terms (id int primary key, since "+s.either("timestamptz", "datetime")+")")
	for _, value := range values {
		s.exec(t, "delete from terms; insert into terms values (1, '2020-01-01'), (2, '"+value+"')")
		for _, lag := range []string{"", ", cursor_lag: 5m"} {
			p := projecttest.New(t, loadDefinition("table: terms, cursor: since"+lag, "", "mode: append"))
			projecttest.WantContains(t, p.WantRun("failed")[0].Error, "the cursor since", "infinity", "no later row")
		}
	}

	// An overwrite has no use for the cursor, but leaves its value for the steps that follow.
	p := projecttest.New(t, loadDefinition("table: terms, cursor: since", "", "mode: overwrite"))
	p.WantRun("ok")
	s.exec(t, "update terms set since = '2020-01-02' where id = 2; insert into terms values (3, '2020-01-03')")
	p.Edit("overwrite", "append")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "infinity", "`mode: overwrite`")
	p.Edit("append", "merge, key: id")
	p.WantRun("ok")
	p.WantRows("select count(*) from raw.t where since < '2021-01-01'", "3")

	s.exec(t, "insert into terms values (4, '2099-12-31')")
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok")[0].Notes), "lies in the future")
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("unchanged")[0].Notes), "lies in the future")

	if s.postgres {
		s.exec(t, "create table ranks (n numeric(9,2)); insert into ranks values (1), ('NaN')")
		p = projecttest.New(
			t,
			loadDefinition("table: ranks, cursor: n", "columns: {n: {type: double}}", "mode: append"),
		)
		projecttest.WantContains(t, p.WantRun("failed")[0].Error, "the cursor n", "NaN")
	}
}
