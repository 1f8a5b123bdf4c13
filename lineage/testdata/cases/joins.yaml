- name: inner
  sql: select name, amount from raw.parts join raw.orders on part = id where weight > 1
  direct: {name: parts.name, amount: orders.amount}
  indirect: {join: orders.part parts.id, filter: parts.weight}
  equalities: orders.part=parts.id
- name: written in WHERE
  sql: select name from raw.parts, raw.orders where part = id and placed is not null
  indirect: {join: orders.part parts.id, null_check: orders.placed}
  equalities: orders.part=parts.id
- name: either of two equalities equates nothing
  sql: select name from raw.parts join raw.orders on part = id or part = parent
  indirect: {join: orders.part parts.id parts.parent}
  equalities: ""
- name: a computed key equates nothing
  sql: select name from raw.parts join raw.orders on part = id + 1
  equalities: ""
- name: full, with USING
  sql: select zip, city from raw.people full join raw.places using (zip)
  direct: {zip: people.zip places.zip, city: places.city}
  indirect: {join: people.zip places.zip}
- name: right
  sql: select amount, name from raw.orders right join raw.parts on part = id
  direct: {amount: orders.amount, name: parts.name}
  indirect: {join: orders.part parts.id}
- name: a table with itself
  sql: select a.name, b.weight from raw.parts a left join raw.parts b on a.parent = b.id
  direct: {name: parts.name, weight: parts.weight}
  equalities: parts.id=parts.parent
- name: anti
  sql: select name from raw.parts anti join raw.orders on part = id and amount > weight
  direct: {name: parts.name}
  indirect: {join: orders.amount orders.part parts.id parts.weight}
- name: as of
  sql: select name, placed from raw.parts asof join raw.orders on part = id and weight >= amount
  direct: {name: parts.name, placed: orders.placed}
  indirect: {join: orders.amount orders.part parts.id parts.weight}
- name: positional
  sql: select name, city from raw.parts positional join raw.places
  direct: {name: parts.name, city: places.city}
  indirect: {}
- name: a correlated scalar
  sql: select name, (select sum(amount) from raw.orders where part = id) as sold from raw.parts
  direct: {name: parts.name, sold: orders.amount}
  equalities: orders.part=parts.id
- name: a correlated count
  sql: select name, (select count(amount) from raw.orders where part > id) as n from raw.parts
  direct: {name: parts.name, n: orders.amount}
  indirect: {join: orders.part parts.id, count: orders.amount, group: parts.id}
- name: a correlated ALL
  sql: select weight >= all (select amount from raw.orders where part = id) as top from raw.parts
  direct: {top: orders.amount parts.weight}
- name: correlated across two levels
  sql: select (select (select max(amount) + a.weight from raw.orders where part = b.id) from raw.parts b where b.id = a.parent) as v from raw.parts a
  direct: {v: orders.amount parts.weight}
- name: NOT EXISTS
  sql: select name from raw.parts where not exists (select note from raw.orders where part = id)
  direct: {name: parts.name}
  indirect: {join: orders.part parts.id}
- name: IN as a value
  sql: select id in (select part from raw.orders where amount > 1) as sold from raw.parts
  direct: {sold: orders.part parts.id}
  indirect: {join: orders.part parts.id, filter: orders.amount}
- name: lateral
  sql: select name, placed from raw.parts, lateral (select placed from raw.orders where part = id order by amount limit 1)
  direct: {name: parts.name, placed: orders.placed}
