package binder

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/engine"
)

var shop = map[string][]string{
	"c":     {"id", "name", "email", "born", "doc"},
	"o":     {"id", "cid", "total", "state"},
	"Mixed": {"Name", "name", "we`ird"},
}

func shopSchema(path []string) (Table, bool) {
	name := path[len(path)-1]
	return Table{ID: name, Columns: shop[name]}, shop[name] != nil
}

// text writes lineage as "OUTPUT=COLUMNS ... | USES". A counted column has a #, and an opaque output ends in a ?.
func text(l Lineage) string {
	var outputs, uses []string
	for _, o := range l.Outputs {
		var from []string
		for _, r := range o.Direct {
			from = append(from, r.Table+"."+r.Column)
		}
		for _, r := range o.Counted {
			from = append(from, "#"+r.Table+"."+r.Column)
		}
		if o.Opaque {
			from = append(from, "?")
		}
		outputs = append(outputs, o.Name+"="+strings.Join(from, ","))
	}
	for _, u := range l.Uses {
		uses = append(uses, fmt.Sprintf("%s.%s:%s", u.Table, u.Column, u.Kind))
	}
	return strings.TrimSuffix(strings.Join(outputs, " ")+" | "+strings.Join(uses, " "), " | ")
}

func bind(t *testing.T, dialect Dialect, sql string) (Lineage, error) {
	parser, err := engine.NewPlanner(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer parser.Close() //nolint:errcheck // it only frees memory
	return Bind(t.Context(), parser, sql, dialect, shopSchema)
}

func TestLineage(t *testing.T) {
	for dialect, cases := range map[Dialect][][2]string{
		Other: {
			{"select doc:id::string as a, object_construct(*) as b, count(*) as n from c", "a=c.doc b=c.born,c.doc,c.email,c.id,c.name n="},
		},
		DuckDB: {
			{"select x from c, query('select 1') t(x)", "x=?"},
			{"select * exclude (doc, born) replace (name || email as name) rename (id as key) from c", "key=c.id name=c.email,c.name email=c.email"},
			{"select email.lower() as low, low || name as both from c", "low=c.email both=c.email,c.name"},
			{"select list_transform(doc, x -> x || name) as l from c", "l=c.doc,c.name"},
			{"select name from c union all by name select state, total as name from o", "name=c.name,o.total state=o.state"},
			{"select state, sum(total) from o group by all order by all", "state=o.state sum=o.total | o.state:group o.state:sort o.total:sort"},
			{"select dateadd(day, 1, born) as d, doc.street as s from c qualify row_number() over (partition by id) = 1", "d=c.born s=c.doc | c.id:window"},
			{"select c.name from c anti join o on o.cid = c.id", "name=c.name | c.id:join o.cid:join"},
		},
		Postgres: {
			{"with a as (select * from c), unused as (select * from nowhere) select a.name::text, upper(email) from a", "name=c.name upper=c.email"},
			{"with c as (select email as name from c) select name from c", "name=c.email"},
			{"with a(x) as (select name from c), b as (select x as y from a) select * from b", "y=c.name"},
			{"with recursive r(a, b, d) as (select name, email, born from c union all select b, d, d from r) select a from r", "a=c.born,c.email,c.name"},
			{"select c.name, count(o.id) n, count(*) m from c join o on o.cid = c.id group by c.id", "name=c.name n=#o.id m= | c.id:group c.id:join o.cid:join o.id:count"},
			{"select count(case when email like '%a' then id end) a, count(*) filter (where born > now()) b from c", "a=c.email,#c.id b=c.born | c.email:count c.id:count"},
			{"select * from c left join (select id, total from o) t using (id)", "id=c.id name=c.name email=c.email born=c.born doc=c.doc total=o.total | c.id:join o.id:join"},
			{"select id from c natural full join o", "id=c.id,o.id | c.id:join o.id:join"},
			{"select (select max(total) from o where cid = c.id) m, exists (select * from o) e from c", "m=o.total e= | c.id:filter o.cid:filter"},
			{"select array(select total from o) a, id in (select cid from o) i from c", "a=o.total i=c.id,o.cid"},
			{"select to_jsonb(c.*) a, row_to_json(o) b from c, o", "a=c.born,c.doc,c.email,c.id,c.name b=o.cid,o.id,o.state,o.total"},
			{"select e.value, r.a from c, lateral jsonb_each(c.doc) e, jsonb_to_record(email) as r(a int, b text)", "value=c.doc a=c.email | c.doc:filter c.email:filter"},
			{"select v.x from c, lateral (values (name), (email)) v(x)", "x=c.email,c.name"},
			{"select doc #>> '{a}'::text[] a, doc ?| array['x'] b, doc -> name c, name ~~ any (array[email]) d from only c", "a=c.doc b=c.doc c=c.doc,c.name d=c.email,c.name"},
			{"select string_agg(name, ',' order by born) s, percentile_cont(0.5) within group (order by id) p from c", "s=c.name p=c.id | c.born:sort c.id:sort"},
			{"select lag(name, 1, email) over (partition by id order by born) l from c", "l=c.email,c.name | c.born:window c.id:window"},
			{"select name from c except select state from o", "name=c.name | c.name:filter o.state:filter"},
			{"select distinct on (id) name as born from c order by born fetch first 1 rows with ties", "born=c.name | c.id:group c.name:sort"},
			{"select at.born at time zone 'UTC' as show, at.ctid, name by from c at order by by", "show=c.born ctid= by=c.name | c.name:sort"},
			{`select Name, "Name" from "Mixed"`, "name=Mixed.name Name=Mixed.Name"},
			{"select public.email_of(id) e, name, current_date d from c -- it's", "e=c.id,? name=c.name d="},
		},
		MySQL: {
			{"select id, --it's\n name --it's\n from c", "id=c.id name=c.name"},
			{"select concat(`shop`.`c`.`name`,' it\\'s \\\\ \"',`shop`.`c`.`email`) AS `n` from `shop`.`c`", "n=c.email,c.name"},
			{"select group_concat(distinct `c`.`email` order by `c`.`name` DESC separator ', ') AS `g` from `c`", "g=c.email | c.name:sort"},
			{"select (`c`.`born` + interval `c`.`id` day_hour) AS `z`,timestampdiff(YEAR,`c`.`born`,now()) AS `age`,cast(`c`.`id` as char charset utf8mb4) AS `t`,convert(`c`.`name` using utf8mb4) AS `u` from `c`", "z=c.born,c.id age=c.born t=c.id u=c.name"},
			{"select (`c`.`id` DIV 0x41) AS `d`,1 member of (`c`.`doc`) AS `m`,`f`(`c`.`id`) AS `f` from `c` limit 1,2", "d=c.id m=c.doc f=c.id,?"},
			{"select `Mixed`.`we``ird` AS `w`,`jt`.`a` AS `a` from (`Mixed` join `c` USE INDEX (PRIMARY)) join json_table(`c`.`doc`, '$' columns (`a` int path '$.a')) `jt`", "w=Mixed.we`ird a=c.doc | c.doc:filter"},
			{"select char(`c`.`id`) AS `a`,json_value(`c`.`doc`, '$.a' returning decimal(4, 2)) AS `b` from `c`", "a=c.id b=c.doc"},
			{"select rollup_group_item(`c`.`name`,0) AS `name` from (`c` straight_join `o` on((`c`.`id` = `o`.`cid`))) group by `c`.`name` with rollup", "name=c.name | c.id:join c.name:group o.cid:join"},
		},
	} {
		for _, c := range cases {
			found, err := bind(t, dialect, c[0])
			if got := text(found); err != nil || got != c[1] {
				t.Errorf("%s\n got %s (%v)\nwant %s", c[0], got, err, c[1])
			}
		}
	}
}

func TestWhatCannotBeBoundSaysWhyWithoutALiteral(t *testing.T) {
	for sql, reason := range map[string]string{
		"select * from nowhere":                            "the columns of nowhere are not known",
		"select phone from c":                              "the column phone",
		"select * from c, jsonb_each(doc)":                 "a * stands for",
		"select columns('secret') from c":                  "a * stands for",
		"select * from o pivot (sum(total) for id in (1))": "PIVOT",
		"select id from c union select id, cid from o":     "1 and 2 columns",
		"select 'secret' 'secret' from":                    "not one SELECT",
		"select 'secret":                                   "not one SELECT",
		"select $2 from c":                                 "by its position",
		"with recursive a as (select * from o), o as (select name from c) select * from a": "defined after it",
		"delete from c": "not one SELECT",
		"select 1" + strings.Repeat(" ", maxSQLBytes): "longer than",
	} {
		_, err := bind(t, Postgres, sql)
		unbound, isUnbound := errors.AsType[*UnboundError](err)
		if !isUnbound || !strings.Contains(unbound.Reason, reason) || strings.Contains(unbound.Reason, "secret") {
			t.Errorf("%.60s: %v, want %s", sql, err, reason)
		}
	}
}

func TestAQuoteThatSystemsReadDifferentlyIsNotGuessedAt(t *testing.T) {
	for _, sql := range []string{`select 'a\', name, \'' as x from c`, "select id, // it's\n name // it's\n from c"} {
		if found, err := bind(t, Other, sql); err == nil {
			t.Errorf("%s gives %s", sql, text(found))
		}
	}
}
