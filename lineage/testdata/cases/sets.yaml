- name: a CTE read twice
  sql: with c as (select id, weight from raw.parts where name <> '') select a.id, b.weight from c a, c b
  direct: {id: parts.id, weight: parts.weight}
  indirect: {filter: parts.name}
- name: a CTE that is never read
  sql: with c as materialized (select email from raw.people where age > 1) select city from raw.places
  direct: {city: places.city}
  indirect: {}
- name: a CTE that hides another
  sql: with c as (select email as v from raw.people) select v from (with c as (select city as v from raw.places) from c)
  direct: {v: places.city}
- name: a recursive CTE
  sql: |
    with recursive tree as (
      select id, name as trail from raw.parts where parent is null
      union all
      select p.id, trail || p.weight from raw.parts p join tree on p.parent = tree.id)
    select trail from tree
  direct: {trail: parts.name parts.weight}
  indirect: {join: parts.id parts.parent, null_check: parts.parent}
- name: a value that takes several rounds to arrive
  sql: |
    with recursive r(a, b, c, d, e) as (select 0, 0, 0, 0, weight from raw.parts union all select b, c, d, e, 0 from r)
    select a from r
  direct: {a: parts.weight}
- name: a telling NULL that takes several rounds to arrive
  sql: |
    with recursive r(a, b, c, d, e, tier) as (
      select upper(illness), upper(illness), upper(illness), upper(illness), nullif(illness, 'flu'), tier from raw.people
      union all select b, c, d, e, a, tier from r)
    select tier from r where a is null
  indirect: {filter: people.illness}
- name: UNION ALL of three
  sql: select name as v from raw.parts union all select city from raw.places union all select 'x'
  direct: {v: parts.name places.city}
  indirect: {}
- name: UNION compares the columns that are not selected too
  sql: select a from (select id as a, name from raw.parts union select 1, 'x')
  direct: {a: parts.id}
  indirect: {group: parts.id parts.name}
- name: UNION BY NAME
  sql: select id as a, weight as b from raw.parts union all by name select amount as b, part as c from raw.orders
  direct: {a: parts.id, b: orders.amount parts.weight, c: orders.part}
- name: INTERSECT
  sql: select id from raw.parts intersect select part from raw.orders
  direct: {id: orders.part parts.id}
  indirect: {join: orders.part parts.id, group: parts.id}
- name: EXCEPT
  sql: select zip from raw.places except select zip from raw.people
  direct: {zip: places.zip}
  indirect: {join: people.zip places.zip, group: places.zip}
  classes: {zip: quasi}
