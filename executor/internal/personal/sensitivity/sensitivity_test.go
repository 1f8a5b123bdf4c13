package sensitivity_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/sensitivity"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func table(name string, key catalog.Column) catalog.Dataset {
	key.Name, key.Type = "id", "BIGINT"
	value := catalog.Column{Name: "x", Type: "BIGINT", Person: key.Person}
	return catalog.Dataset{
		Relation: catalog.Relation{Name: name, Columns: []catalog.Column{key, value}},
		Area:     catalog.Open,
	}
}

var tables = map[string]catalog.Dataset{
	"t.a": table("t.a", catalog.Column{Subject: "customer", Person: 1}),
	"t.b": table("t.b", catalog.Column{Subject: "customer", Person: 1}),
	"t.orders": {Relation: catalog.Relation{Name: "t.orders", Columns: []catalog.Column{
		{Name: "id", Type: "BIGINT", Subject: "customer", Person: 1},
		{Name: "x", Type: "BIGINT", Key: "source.orders.x", Person: 1},
	}}},
	"t.open": table("t.open", catalog.Column{}),
}

// shapes make a relation with the columns id and x of one or two others, which stand in the place of L and R.
var shapes = []string{
	"select id, x + 1 as x from L where x % 3 > 0",
	"select x as id, id as x from L",
	"select id, sum(x)::bigint as x from L group by id",
	"select min(id) as id, x from L group by x",
	"select id, sum(x)::bigint as x from L group by rollup (id)",
	"select distinct id, x from L",
	"select distinct on (id) id, x from L order by id, x",
	"select distinct on (x) id, x from L order by x, id",
	"select id, rank() over (partition by id order by x) as x from L",
	"select id, rank() over (order by x) as x from L",
	"select id, count(*) over (partition by x) as x from L",
	"select id, count(*) over (partition by x) as x from L where x is not null",
	"select l.id, r.id as x from L l join R r on l.x is not distinct from r.x",
	"select l.id, count(*) over (partition by l.x) as x from L l left join R r on l.x = r.x",
	"from L order by x, id limit 4",
	"select id, unnest([x, 1]) as x from L",
	"select l.id, n as x from L l, range(0, coalesce(l.x, 0) % 3) r(n)",
	"from L union all from R",
	"from L union from R",
	"from L except from R",
	"from L intersect from R",
	"select l.id, r.x from L l join R r on l.id = r.id",
	"select r.id, l.x from L l, R r where l.id = r.id and l.x <= r.x",
	"select l.id, r.x from L l join R r on l.x = r.x",
	"select l.id, r.x from L l join R r on l.id = r.id or l.x = r.x",
	"select l.id, r.x from L l join R r on l.id is not distinct from r.id",
	"select l.id, r.x from L l left join R r on l.id = r.id and l.x < r.x",
	"select r.id, l.x from L l left join R r on l.id = r.id and l.x < r.x",
	"select r.id, l.x from L l left join R r on l.x = r.x",
	"select l.id, r.x from L l left join R r on l.x = r.x",
	"select l.id, r.x from L l right join R r on l.id = r.id",
	"select coalesce(l.id, r.id) as id, l.x from L l full join R r on l.id = r.id and l.x = r.x",
	"select coalesce(l.id, r.id) as id, l.x from L l full join R r on l.x = r.x",
	"select l.id, count(*) over (partition by r.id) as x from L l left join R r on l.id = r.id and l.x < r.x",
	"select l.id, m.x from L l cross join L m left join R r on r.id = l.id and r.id = m.id",
	"select l.id, r.x from L l asof join R r on l.id = r.id and l.x >= r.x",
	"select l.id, r.x from L l asof join R r on l.x >= r.x",
	"select l.id, r.x from (from L order by all) l positional join (from R order by all) r",
	"select l.* from L l anti join R r on l.id = r.id",
	"select l.* from L l semi join R r on l.x = r.x",
	"from L where id in (select id from R where x > 2)",
	"from L where id not in (select id from R where x > 2)",
	"from L where x in (select x from R)",
	"from L l where exists (from R r where r.id = l.id and r.x > l.x)",
	"from L l where not exists (from R r where r.id = l.id and r.x > 3)",
	"from L l where not exists (from R r where r.x = l.x + 1)",
	"from L l where exists (from R r where r.id = l.id or r.x = l.x + 1)",
	"from L l where x not in (select x from R r where r.id = l.id)",
	"select l.id, m.x from L l, L m where not exists (from R r where r.id = l.id and r.id = m.id)",
	"select id, (select count(*) from R r where r.id = l.id) as x from L l",
	"select id, (select max(x) from R r where r.x < l.x) as x from L l",
	"select id, (select x from R r where r.id = l.id order by x limit 1) as x from L l",
	"select id, (select max(x) from R) as x from L",
	"select l.id, r.x from L l, lateral (from R r where r.id = l.id order by x limit 2) r",
	"select r.id, r.x from L l, lateral (from R r where r.x > l.x order by x, id limit 2) r",
	"with shared as materialized (from L) select l.id, r.x from shared l join shared r on l.x = r.x",
	"with shared as materialized (from L) select l.id, r.x from shared l join shared r on l.id = r.id",
}

func fill(shape, left, right string) string {
	return strings.NewReplacer("L", left, "R", right).Replace(shape)
}

func randomRelation(r *rand.Rand, depth int) string {
	if depth == 0 {
		return []string{"t.a", "t.b", "t.orders", "t.open"}[r.IntN(4)]
	}
	return "(" + fill(shapes[r.IntN(len(shapes))], randomRelation(r, depth-1), randomRelation(r, r.IntN(depth))) + ")"
}

type bench struct {
	*testing.T
	planner *engine.Planner
	session *engine.Session
}

func newBench(t *testing.T) bench {
	t.Helper()
	planner, err := engine.NewPlanner(t.Context())
	must(t, err)
	session, err := engine.Open(t.Context(), engine.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(planner.Close(), session.Close())) })
	for name, dataset := range tables {
		must(t, planner.Declare(t.Context(), name, dataset.Columns))
	}
	// The tables of the schema u lack person 1.
	for _, statement := range []string{
		"create schema t", "create schema u",
		"create table t.a as from (values (1, 1), (1, 9), (2, 1), (2, 4), (3, 5), (4, 8), (null, 2)) v(id, x)",
		"create table t.b as from (values (1, 2), (1, 4), (1, 4), (1, 5), (1, 9), (1, null), " +
			"(2, 3), (3, 8), (5, 1), (5, 6)) v(id, x)",
		"create table t.open as from (values (1, 1), (2, 5), (3, 4), (6, 9)) v(id, x)",
		"create table t.orders as from (values (1, 1), (1, null), (2, 2), (2, null), (3, 4), (3, 4), (4, null)) v(id, x)",
		"create table u.orders as from t.orders where id <> 1",
		"create table u.a as from t.a where id is distinct from 1",
		"create table u.b as from t.b where id is distinct from 1",
		"create table u.open as from t.open",
	} {
		must(t, session.Exec(t.Context(), statement))
	}
	return bench{T: t, planner: planner, session: session}
}

// check returns the refusal of a query whose first column is its subject, or nil.
func (b bench) check(sql string) *sensitivity.Unbounded {
	plan, _, err := b.planner.Bind(b.Context(), sql)
	must(b.T, err)
	isSubject := func(string, string) bool { return false }
	_, err = sensitivity.Check(sensitivity.Query{Plan: plan, Tables: tables, Kind: "customer", IsSubject: isSubject})
	refusal, isRefusal := errors.AsType[*sensitivity.Unbounded](err)
	if !isRefusal {
		must(b.T, err)
	}
	return refusal
}

// changesOthers reports whether removing person 1 changes the rows of anyone else.
func (b bench) changesOthers(sql string) bool {
	without := regexp.MustCompile(`\bt\.`).ReplaceAllString(sql, "u.")
	const ofOthers = "(select list((id, x) order by id, x) from (%s) where id <> 1)"
	differs, err := b.session.Ints(b.Context(),
		fmt.Sprintf("select ("+ofOthers+" is distinct from "+ofOthers+")::bigint", sql, without))
	must(b.T, err)
	return differs[0] == 1
}

func TestOverTwoTablesItRefusesWhatMixesPeopleAndLittleElse(t *testing.T) {
	b := newBench(t)
	var needless []string
	for _, shape := range shapes {
		sql := fill(shape, "t.a", "t.b")
		isRefused, mixes := b.check(sql) != nil, b.changesOthers(sql)
		if mixes && !isRefused {
			t.Errorf("it allows: %s", sql)
		}
		if isRefused && !mixes {
			needless = append(needless, sql)
		}
	}
	// The total of a ROLLUP is nobody's row, and NOT IN goes wrong only if a key is NULL.
	if len(needless) > 2 {
		t.Errorf("it refuses these, though this data shows no harm in them:\n%s", strings.Join(needless, "\n"))
	}
}

func TestTheRowsWithoutAnOrdersNumberAreNotOnePersons(t *testing.T) {
	b := newBench(t)
	const byOrder = "select id, count(*) over (partition by x) as x from t.orders"
	if b.check(byOrder) == nil || !b.changesOthers(byOrder) || b.check(byOrder+" where x is not null") != nil {
		t.Error("a window by an order's number must be allowed just where that cannot be NULL")
	}
}

func TestNoAllowedQueryLetsOnePersonChangeAnothersRows(t *testing.T) {
	b := newBench(t)
	r := rand.New(rand.NewPCG(18, 1))
	allowed := 0
	for range 600 {
		sql := "select id, x from " + randomRelation(r, 2+r.IntN(2))
		if b.check(sql) != nil {
			continue
		}
		allowed++
		if b.changesOthers(sql) {
			t.Errorf("it allows: %s", sql)
		}
	}
	if allowed < 30 {
		t.Errorf("only %d of the queries are allowed", allowed)
	}
}
