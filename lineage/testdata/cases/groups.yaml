- name: GROUP BY and HAVING
  sql: select sum(amount) as total, count(*) as n from raw.orders group by part having max(placed) > '2020-01-01'
  direct: {total: orders.amount, n: ""}
  indirect: {group: orders.part, filter: orders.placed}
- name: FILTER and an ordered aggregate
  sql: select sum(weight) filter (id > 1) as a, string_agg(name, ',' order by parent) as b from raw.parts
  direct: {a: parts.id parts.weight, b: parts.name}
  indirect: {sort: parts.parent}
- name: WITHIN GROUP
  sql: select percentile_cont(0.5) within group (order by weight) as a, mode() within group (order by name) as b from raw.parts
  direct: {a: parts.weight, b: parts.name}
- name: grouping sets
  sql: select part, grouping(placed) as g, grouping(placed, part) as h, sum(amount) as total from raw.orders group by cube (part, placed)
  direct: {part: orders.part, g: orders.placed, h: orders.part orders.placed, total: orders.amount}
  indirect: {group: orders.part orders.placed}
- name: DISTINCT
  sql: select id from (select distinct id, name from raw.parts)
  indirect: {group: parts.id parts.name}
- name: DISTINCT ON
  sql: select distinct on (parent) name from raw.parts order by weight
  direct: {name: parts.name}
  indirect: {group: parts.parent, sort: parts.weight, filter: parts.parent parts.weight}
- name: ORDER BY with LIMIT chooses rows
  sql: select name from raw.parts order by weight limit 3
  indirect: {sort: parts.weight, filter: parts.weight}
- name: LIMIT from a subquery
  sql: select name from raw.parts limit (select max(amount) from raw.orders)
  direct: {name: parts.name}
  indirect: {filter: orders.amount}
- name: a window
  sql: select avg(amount) over (partition by part order by placed) as v from raw.orders
  direct: {v: orders.amount}
  indirect: {window: orders.part orders.placed}
- name: a frame as wide as a column says
  sql: select sum(weight) over (order by id rows between parent preceding and current row) as v from raw.parts
  direct: {v: parts.weight}
  indirect: {window: parts.id parts.parent}
- name: the offset and default of LAG
  sql: select lag(weight, id, parent) over (order by name) as v from raw.parts
  direct: {v: parts.id parts.parent parts.weight}
  indirect: {window: parts.name}
- name: a window function with its own order
  sql: select first_value(name order by weight) over () as v from raw.parts
  direct: {v: parts.name}
  indirect: {window: parts.weight}
- name: QUALIFY
  sql: select name from raw.parts qualify rank() over (partition by parent order by weight) = 1
  direct: {name: parts.name}
  indirect: {window: parts.parent parts.weight, filter: parts.parent parts.weight}
- name: PIVOT
  sql: from (select parent, name, weight from raw.parts) pivot (sum(weight) for name in ('a', 'b'))
  direct: {parent: parts.parent, a: parts.name parts.weight, b: parts.name parts.weight}
- name: PIVOT over many values
  sql: |
    select parent, "22" as v from (select parent, id, weight from raw.parts)
    pivot (sum(weight) for id in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22))
  direct: {parent: parts.parent, v: parts.id parts.weight}
- name: UNPIVOT
  sql: select id, v from raw.parts unpivot (v for k in (weight, parent))
  direct: {id: parts.id, v: parts.parent parts.weight}
