package formula_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/formula"
)

func schema(path []string) []string {
	return map[string][]string{
		"raw.orders":    {"id", "customer", "price", "n"},
		"raw.customers": {"customer", "name", "address"},
	}[strings.Join(path, ".")]
}

// formulasOf returns the formulas of a query's columns, with = before a copy.
func formulasOf(t *testing.T, planner *engine.Planner, sql, names string) string {
	t.Helper()
	tree, err := planner.Tree(t.Context(), sql)
	if err != nil {
		t.Fatal(err)
	}
	formulas, err := formula.Of(t.Context(), planner, tree, strings.Fields(names), schema)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	var texts []string
	for _, f := range formulas {
		texts = append(texts, map[bool]string{true: "="}[f.IsCopy]+f.Text)
	}
	return strings.Join(texts, " | ")
}

func newPlanner(t *testing.T) *engine.Planner {
	planner, err := engine.NewPlanner(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = planner.Close() })
	return planner
}

func TestFormulas(t *testing.T) {
	planner := newPlanner(t)
	for _, c := range []struct{ sql, names, want string }{
		{"select id, price * n as total, count(*), left(customer, 2) from raw.orders", "a b c d", "=id | price * n | count(*) | left(customer, ?)"},
		{"with a as (select price * n as gross, id from raw.orders), b(x, y) as (from a) select sum(x) + 1 as s, y from b", "s y", "sum((price * n)) + ? | =id"},
		{"select upper(c.name) as u, o.price from raw.orders o join raw.customers c using (customer)", "u price", `upper(customers."name") | =orders.price`},
		{"select * from raw.orders join raw.customers using (customer)", "a b c d e f", `=orders.id | =orders.customer | =orders.price | =orders.n | =customers."name" | =customers.address`},
		{"select customer, o.customer as own from raw.orders o full join raw.customers using (customer)", "customer own", "COALESCE(orders.customer, customers.customer) | =orders.customer"},
		{"select a.price - b.price from raw.orders a, raw.orders b", "d", "a.price - b.price"},
		{"select * exclude (id) replace (-price as price) rename (n as m) from raw.orders", "customer price m", "=customer | -(price) | =n"},
		{"select price + 1 as p, p * 2 as q, n + 1 as n, n as same from raw.orders", "p q n same", "price + ? | (price + ?) * ? | n + ? | =n"},
		{"select id, -n from raw.orders union all select customer, 0 from raw.customers", "a b", "=one_of(orders.id, customers.customer) | one_of((-(orders.n)), ?)"},
		{"select -n as a from raw.orders union by name select price as b, -n as a from raw.orders", "a b", "-(orders.n) | =orders.price"},
		{"select -n from raw.orders except select id from raw.orders", "a", "-(orders.n)"},
		{"select x.lower(), address.city from (select trim(name) as x, address from raw.customers)", "a b", `lower(trim("name")) | =address.city`},
		{"select list_transform(l, lambda n: n + m) from (select [price] as l, -n as n, -id as m from raw.orders)", "a", "list_transform(list_value(price), (lambda n: (n + (-(id)))))"},
		{"select sum(g) over (partition by c) from (select -price as g, customer as c from raw.orders)", "a", "sum((-(price))) OVER (PARTITION BY customer)"},
		{"select twice from raw.orders, (select price * 2 as twice)", "twice", "price * ?"},
		{"select (select max(n) from raw.orders) + id from raw.orders", "a", "(SELECT max(n) FROM raw.orders) + orders.id"},
		{"select r.*, -n as m from range(3) r, raw.orders", "range m", " | -(n)"},
		{"select upper(columns('n.*')), -price as p from raw.orders", "n p", " | -(price)"},
		{"with recursive r(n) as (select 1 union select n + 1 from r) select n * 2 as d from r", "d", "n * ?"},
		{"select *, -price as p from raw.unknown", "x y p", " |  | -(price)"},
	} {
		if got := formulasOf(t, planner, c.sql, c.names); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.sql, got, c.want)
		}
	}
}

func TestNoLiteralIsLeft(t *testing.T) {
	planner := newPlanner(t)
	for _, expression := range []string{
		"name = 'Ada'", "name = e'Ada\\n'", "name = $$Ada$$", "{'Ada': name}", "map {'Ada': name}", "name in ('Ada', 4711)",
		"name::enum('Ada')", "address['Ada']", "address->>'Ada'", "name like 'Ada%' /* Ada */", "n + 4711.5", "date '4711-01-01' + n",
		"interval 4711 day + n", "(select {'Ada': 1} from (values ('Ada')) where n = 4711)", "x'4711' || name", "name collate nocase = 'Ada'",
		"(select 1 as 'Ada')", "(select count(*) from raw.orders tablesample 4711 rows)",
	} {
		got := formulasOf(t, planner, "select "+expression+" as 'Ada' from raw.customers, raw.orders", "a")
		if got == "" || strings.Contains(got, "Ada") || strings.Contains(got, "4711") {
			t.Errorf("%s gives %q", expression, got)
		}
	}
}

func TestAValueThatDoublesAtEachLevelStaysSmall(t *testing.T) {
	sql := "select price as x0"
	for i := range 40 {
		sql += fmt.Sprintf(", x%d + x%[1]d as x%d", i, i+1)
	}
	sql = "select x40 as x from (" + sql + " from raw.orders)"
	for range 40 {
		sql = "select x + x as x from (" + sql + ")"
	}
	if got := formulasOf(t, newPlanner(t), sql, "x"); got == "" || len(got) > 2000 {
		t.Errorf("got %d bytes", len(got))
	}
}
