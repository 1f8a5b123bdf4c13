- name: no function removes a class
  sql: select sha256(email) as a, zip || illness as b, case when age > 9 then 1 end as c, tier from raw.people
  classes: {a: identifier, b: quasi sensitive, c: quasi, tier: public}
  influences: {}
- name: a count takes no class
  sql: select count(distinct email) as n, min(email) as m from raw.people
  classes: {n: public, m: identifier}
  influences: {count: "people.email:identifier"}
- name: a count takes the class of its condition
  sql: select count(*) filter (illness = 'flu') as a, count(case when illness = 'flu' then 1 end) as b, count(nullif(illness, 'flu')) as c from raw.people
  classes: {a: sensitive, b: sensitive, c: sensitive}
- name: a join shares classes and looks values up
  sql: select places.zip, city, tier from raw.people join raw.places on people.zip = places.zip
  classes: {zip: quasi, city: quasi, tier: public}
  influences: {join: "people.zip:quasi"}
- name: two inequalities are a join too
  sql: select city from raw.people, raw.places where people.zip >= places.zip and people.zip <= places.zip
  classes: {city: quasi}
- name: a lookup in a subquery
  sql: select (select max(city) from raw.places where places.zip = people.zip) as city from raw.people
  classes: {city: quasi}
- name: a lookup in VALUES
  sql: select code from raw.people join (values ('flu', 1), ('gout', 2)) v(name, code) on name = illness
  classes: {code: sensitive}
- name: a join on the subject looks nothing up
  sql: select buyer, amount, tier from raw.people join raw.orders on id = buyer
  classes: {buyer: identifier, amount: public, tier: public}
  subjects: {buyer: customer}
- name: finding a partner shows what it was filtered by
  sql: select hit from raw.orders left join (select id, 1 as hit from raw.people where illness = 'flu') on id = buyer
  classes: {hit: sensitive}
- name: a correlated count of a person's rows takes no class
  sql: select tier, (select count(note) from raw.orders where buyer = id) as n from raw.people
  classes: {tier: public, n: public}
- name: a correlated count shows what it was filtered by
  sql: select amount, (select count(*) from raw.people where id = buyer and illness = 'flu') as n from raw.orders
  classes: {amount: public, n: sensitive}
- name: a correlated count is looked up by its key
  sql: select (select count(*) from raw.places where places.zip = people.zip) as n from raw.people
  classes: {n: quasi}
- name: a constant shows its branch's filter
  sql: select 1 as v from raw.people where illness = 'flu' union all select 0 from raw.people
  classes: {v: sensitive}
- name: a window takes the class of its keys
  sql: select avg(tier) over (partition by zip) as a, rank() over (order by illness) as b from raw.people
  classes: {a: quasi, b: sensitive}
- name: a row number tells whose row it is
  sql: select row_number() over () as n from raw.people
  classes: {n: identifier}
- name: a subject passes only unchanged
  sql: select id as same, id::bigint as wider, id::tinyint as narrower, id + 0 as computed, coalesce(id, 0) as filled from raw.people
  subjects: {same: customer, wider: customer}
- name: a union of subjects
  sql: select id as a, id as b from raw.people union all select buyer, part from raw.orders
  subjects: {a: customer}
- name: null checks and filters differ
  sql: select tier from raw.people where illness is not null and nullif(zip, '1') is null
  influences: {null_check: "people.illness:sensitive", filter: "people.zip:quasi"}
- name: classes and subjects cross steps
  steps: ["select id as who, upper(zip) as z from raw.people", "select * from raw.step1"]
  sql: select who, z from raw.step2
  classes: {who: identifier, z: quasi}
  subjects: {who: customer}
- name: influences cross steps
  steps: ["select amount from raw.orders where note = 'x'", "select sum(amount) as total from raw.step1"]
  sql: select total from raw.step2
  classes: {total: public}
  influences: {filter: "orders.note:unclassified"}
- name: a telling NULL crosses steps
  steps: ["select tier, nullif(illness, 'flu') as v from raw.people"]
  sql: select tier from raw.step1 where v is null
  influences: {filter: "step1.v:sensitive"}
- name: an earlier sort chooses the rows of a LIMIT
  steps: ["select tier from raw.people order by illness"]
  sql: select tier from raw.step1 limit 3
  influences: {sort: "people.illness:sensitive", filter: "people.illness:sensitive"}
- name: an earlier filter shows in an outer join
  steps: ["select id, tier from raw.people where illness = 'flu'"]
  sql: select amount, tier from raw.orders left join raw.step1 on id = buyer
  classes: {amount: public, tier: sensitive}
- name: a series that is empty for some values is a filter
  sql: select tier from raw.people, range(80, age)
  influences: {filter: "people.age:quasi"}
- name: a null check on a window is a filter by its keys
  sql: select tier from raw.people qualify lag(tier) over (order by illness) is null
  influences: {window: "people.illness:sensitive", filter: "people.illness:sensitive"}
- name: a null check on an aggregate that compares values is a filter
  sql: select tier from raw.people group by tier having arg_max_null(tier, illness) is null and skewness(age) is null and max(zip) is null
  influences: {filter: "people.age:quasi people.illness:sensitive", null_check: "people.zip:quasi"}
- name: a rank by an identifier
  sql: select dense_rank() over (order by buyer) as a, row_number() over (partition by buyer order by note) as b, rank() over (order by buyer) as c from raw.orders
  classes: {a: identifier, b: public, c: identifier}
- name: a lookup in bands
  sql: select b.label from raw.people join (select i lo, i + 1 hi, i::varchar as label from range(99) t(i)) b on age >= lo and age < hi
  classes: {label: quasi}
