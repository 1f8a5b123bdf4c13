- name: a star
  sql: select * exclude (sizes, parent) replace (weight + parent as weight) from raw.parts
  direct: {id: parts.id, name: parts.name, weight: parts.parent parts.weight}
  indirect: {}
- name: names in another case
  sql: select CITY as c from RAW.Places
  direct: {c: places.city}
- name: constants
  sql: select 1 as a, 'NaN' as b, null::int as c from raw.parts
  direct: {a: "", b: "", c: ""}
- name: constants that JSON has no number for
  sql: select weight * 1e999 as a, -1e999 as b, 'Infinity", NAN' || name as c from raw.parts
  direct: {a: parts.weight, b: "", c: parts.name}
- name: NaN in a folded argument
  sql: select count(*) as n from raw.parts, repeat('nan'::double, 2)
  direct: {n: ""}
- name: conditions
  sql: select case id when 1 then name else 'x' end as a, if(weight between parent and 9, 1, 0) as b, nullif(id, weight) as c from raw.parts
  direct: {a: parts.id parts.name, b: parts.parent parts.weight, c: parts.id parts.weight}
  indirect: {}
- name: operators
  sql: select id in (parent, 3) as a, try(name::int) as b, name collate nocase like 'a%' as c, sizes[id:weight] as d from raw.parts
  direct: {a: parts.id parts.parent, b: parts.name, c: parts.name, d: parts.id parts.sizes parts.weight}
- name: a lambda that captures a column
  sql: "select list_transform(sizes, lambda s: s * weight) as a, id from raw.parts"
  direct: {a: parts.sizes parts.weight, id: parts.id}
- name: nested lambdas
  sql: "select list_transform([1], lambda a: list_filter(sizes, lambda b: a + b > parent)) as v from raw.parts"
  direct: {v: parts.parent parts.sizes}
- name: a lambda with a starting value
  sql: "select list_reduce(sizes, lambda a, b: a + b + id, weight) as v from raw.parts"
  direct: {v: parts.id parts.sizes parts.weight}
- name: a lambda that captures an outer column
  sql: "select (select max(list_transform([1], lambda x: x + weight + amount)) from raw.orders) as v from raw.parts"
  direct: {v: orders.amount parts.weight}
- name: a list comprehension
  sql: select [s + id for s in sizes if s > weight] as v from raw.parts
  direct: {v: parts.id parts.sizes parts.weight}
- name: struct fields
  sql: select home.street as s, unnest(home) from raw.people
  direct: {s: people.home, street: people.home, floor: people.home}
- name: a field stands for its whole struct
  sql: "select s.a from (select {a: id, b: weight} as s from raw.parts)"
  direct: {a: parts.id parts.weight}
- name: a whole row
  sql: select to_json(p) as j from raw.places p
  direct: {j: places.city places.zip}
- name: UNNEST in the select list
  sql: select id, unnest(sizes) as s from raw.parts
  direct: {id: parts.id, s: parts.sizes}
  indirect: {count: parts.sizes}
- name: UNNEST in FROM
  sql: select name, s from raw.parts, unnest(sizes) u(s)
  direct: {name: parts.name, s: parts.sizes}
- name: UNNEST of a filtered list is a filter
  sql: "select tier from (select tier, unnest(list_filter(drugs, lambda d: d = 'x')) from raw.people)"
  direct: {tier: people.tier}
  indirect: {filter: people.drugs}
- name: a series as long as a column says
  sql: select name, n from raw.parts, range(weight) r(n)
  direct: {name: parts.name, n: parts.weight}
- name: VALUES over outer columns
  sql: select v from raw.parts, lateral (values (id), (weight)) x(v)
  direct: {v: parts.id parts.weight}
