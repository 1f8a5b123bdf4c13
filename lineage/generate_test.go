package lineage_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
)

// The generator fills in templates. Every relation has the integer columns a, b and c, so any fits anywhere.
//
//	$R a relation       $T a table         $N a new name, the same throughout one template
//	$x $y a column of x, of y              $X $Y an expression over x, over y
//	$P $Q a condition on x, on y
var (
	relationTemplates = []string{
		"select $X a, $X b, $X c from $R x",
		"select $X a, $x b, $x c from $R x where $P",
		"select $x a, $y b, $Y c from $R x join $R y on $x = $y",
		"select $X a, $y b, $x c from $R x left join $R y on $x = $y and $Q",
		"select $x a, $y b, $y c from $R x right join $R y on $x < $Y",
		"select a, $x b, $y c from $R x full join $R y using (a)",
		"select $x a, $x b, $y c from $R x, $T y where $x = $y or $P",
		"select * from $R x semi join $R y on $x = $y",
		"select * from $R x anti join $R y on $x = $y + 2",
		"select $x a, $y b, $y c from $R x asof join $R y on $x >= $y",
		"select $x a, $y b, $y c from $R x positional join $R y",
		"select $x a, $x b, (select max($Y + $x) from $R y where $y = $x) c from $R x",
		"select $x a, (select count($y) from $R y where $y > $x) b, (select min($y) from $T y) c from $R x",
		"select $x a, ($x in (select $y from $R y where $Q))::int b, exists (from $T y " +
			"where $y = $x + 3)::int c from $R x",
		"select * from $R x where $x >= all (select $y from $R y where $y = $x)",
		"select * from $R x where not exists (select $y from $R y where $y = $x and $Q)",
		"select $x a, z.b, z.c from $R x, lateral (select $y b, $y + $x c from $R y where $y <> $x " +
			"order by $y limit 2) z",
		"select $x a, z.b, z.c from $R x, lateral (select $x b, $y c from $T y union all select $y, $x " +
			"from $T y where $y = $x) z",
		"select $x a, z.b, z.c from $R x, lateral (select sum($y) over (order by $x + $y)::int b, $y c from $T y) z",
		"select $x a, ($x < any (select $y from $R y where $y = $x))::int b, array(select $y from $T y " +
			"where $y = $x order by 1)[1] c from $R x",
		"select $x a, (($x, $x) in (select $y, $y from $R y))::int b, (select count(*) from $T y " +
			"where $y = $x having min($y) > 0) c from $R x",
		"select $x a, $x b, (with $N as (select $y + $x v from $R y) select max(p.v) from $N p, $N q " +
			"where p.v < q.v) c from $R x",
		"select $x a, $x b, (with recursive $N(v, n) as (select $x, 0 union all select v + $x, n + 1 from $N " +
			"where n < 2) select max(v) from $N) c from $R x",
		"select $x a, $x b, (select max((select count(*) from $T z where z.a = $x and z.b < $y)) " +
			"from $R y) c from $R x",
		"select $x a, z.b, z.c from $R x left join lateral (select $y b, count($y + $x) c from $R y " +
			"group by 1) z on z.b > 1",
		"select $x a, z.b, 0 c from $R x, lateral (select $y b from $R y except select $x) z",
		"select $x a, z.b, z.c from $R x, lateral (values ($x, 1), ($x, $x)) z(b, c)",
		"select $x a, sum($X)::int b, count(distinct $x) c from $R x group by 1",
		"select min($x) a, count(*) filter ($P) b, first($x order by $x) c from $R x group by $x having max($x) > 1",
		"select first(x.a order by x.b) a, list(x.b order by x.c desc)[1] b, last(x.c order by x.a) c from $R x",
		"select x.a, grouping(x.b) b, arg_max($x, $x) c from $R x group by rollup (x.a, x.b)",
		"select x.b a, x.c b, max($x) filter ($P) c from $R x group by grouping sets ((x.b), (x.c))",
		"select distinct * from $R x",
		"select distinct on ($x) * from $R x order by $x",
		"select * from $R x order by $X limit 4",
		"select * from $R x limit (select count($y) from $T y)",
		"select $x a, sum($x) over (partition by $x order by $x)::int b, $x c from $R x",
		"select $x a, lag($x, 1, $x) over (order by $x) b, count($x) filter ($P) over () c from $R x",
		"select $x a, max($x) over (rows coalesce(abs($x), 0) preceding) b, first_value($x " +
			"order by $x) over () c from $R x",
		"select * from $R x qualify rank() over (partition by $x order by $x) = 1",
		"from $R x union all from $R y",
		"from $R x union from $R y",
		"from $R x union all by name select $y c, $y a from $R y",
		"from $R x except all select $y, $y, $y from $R y",
		"select a, 1 b, 2 c from (select $x a from $R x intersect select $y from $R y)",
		"with $N as (from $R x) select $x a, $y b, $y c from $N x join $N y on $x = $y",
		"with $N as materialized (from $R x) select $x a, $x b, (select max($y) from $N y where $y < $x) c from $N x",
		"with recursive $N as (select *, 0 n from $R x union all select $x, $X, $x, n + 1 from $N x " +
			"where n < 3) select a, b, c from $N",
		"with recursive $N as (select *, 0 n from $T x union select $x, $y, $x, n + 1 from $N x " +
			"join $T y on $x = $y where n < 2) select a, b, c from $N",
		"select $x a, unnest([$x, $X]) b, $x c from $R x",
		"select $x a, $x b, 0 c from (select *, unnest(range($x % 3)) from $R x) x",
		"select $x a, u.b, $x c from $R x, unnest([$x, $x]) u(b)",
		"select $x a, u.b, $x c from $R x, range($x % 3) u(b)",
		"select a, \"1\" b, \"2\" c from $R pivot (max(c) for b in (1, 2))",
		"select a, v b, unicode(k) c from $R unpivot (v for k in (b, c))",
	}
	// In these, @ is a column.
	expressionTemplates = []string{
		"@",
		"@",
		"1",
		"(@ + @)",
		"coalesce(@, @)",
		"nullif(@, @)",
		"greatest(@, @)",
		"(@ between @ and 3)::int",
		"(@ in (@, 2))::int",
		"case when @ > 1 then @ else @ end",
		"case @ when @ then 1 end",
		"try_cast(@::varchar as int)",
		"{p: @, q: @}.p",
		"[@, @][@ % 2 + 1]",
		"list_transform([@], lambda v: v + @)[1]",
		"list_transform([1], lambda v: len(list_filter([@, 2], lambda w: v + w > @)))[1]",
	}
	conditionTemplates = []string{
		"@ > 0",
		"@ <> @",
		"@ is not null",
		"(@ < 3 or @ is null)",
		"not (@ = 1 and @ > 1)",
		"@ between 1 and @ + 2",
	}
)

var (
	generatedTables  = []string{"raw.t", "raw.u", "raw.v"}
	generatedColumns = []string{"c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7"}
	placeholder      = regexp.MustCompile(`\$\w|@`)
	tableRead        = regexp.MustCompile(`select c\d a, c\d b, c\d c from (raw\.\w)`)
)

type generator struct {
	*rand.Rand
	names int
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) query(template string, depth int) string {
	g.names++
	name := fmt.Sprint("cte", g.names)
	return placeholder.ReplaceAllStringFunc(template, func(hole string) string {
		switch {
		case hole == "$R" && depth > 0 && g.IntN(3) > 0:
			return "(" + g.query(g.pick(relationTemplates...), depth-1) + ")"
		case hole == "$R", hole == "$T":
			c := g.Perm(len(generatedColumns))
			return fmt.Sprintf("(select c%d a, c%d b, c%d c from %s)", c[0], c[1], c[2], g.pick(generatedTables...))
		case hole == "$N":
			return name
		default:
			return g.scalar(hole)
		}
	})
}

func (g *generator) scalar(hole string) string {
	template, alias := "@", "x."
	switch hole {
	case "$X", "$Y":
		template = g.pick(expressionTemplates...)
	case "$P", "$Q":
		template = g.pick(conditionTemplates...)
	}
	if hole == "$y" || hole == "$Y" || hole == "$Q" {
		alias = "y."
	}
	return placeholder.ReplaceAllStringFunc(template, func(string) string { return alias + g.pick("a", "b", "c") })
}
