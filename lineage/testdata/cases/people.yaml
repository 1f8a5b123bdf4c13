# Whose values they are. `own` lists those of the first column's person.
- name: one row
  sql: "select id, zip, illness from raw.people"
  own: "illness zip"
- name: a join on the subject
  sql: "select buyer, zip from raw.orders join raw.people on id = buyer"
  own: "zip"
- name: the same in WHERE
  sql: "select buyer, zip from raw.orders, raw.people where id = buyer"
  own: "zip"
- name: no join condition
  sql: "select buyer, zip from raw.orders, raw.people"
  own: ""
- name: a condition that need not hold
  sql: "select buyer, zip from raw.orders, raw.people where id = buyer or amount > 1"
  own: ""
- name: a changed key
  sql: "select buyer, zip from raw.orders join raw.people on id = buyer + 1"
  own: ""
- name: a join on something else
  sql: "select a.id, b.illness, a.age from raw.people a join raw.people b using (tier)"
  own: "age"
- name: a mix of two people
  sql: "select a.id, a.age + b.age as ages from raw.people a, raw.people b"
  own: ""
- name: a lookup
  sql: "select id, city from raw.people left join raw.places using (zip)"
  own: "city"
- name: an outer join on the subject
  sql: "select buyer, zip from raw.orders left join raw.people on id = buyer"
  own: "zip"
- name: a full join
  sql: "select coalesce(buyer, id) as who, zip from raw.orders full join raw.people on id = buyer"
  own: "zip"
- name: an outer join makes no two others one
  sql: "select a.id, b.zip from raw.people a cross join raw.people b left join raw.orders on buyer = a.id and buyer = b.id"
  own: ""
- name: nor does a right join
  sql: "select a.id, b.zip from raw.orders right join (raw.people a cross join raw.people b) on a.id = b.id"
  own: ""
- name: nor a subquery
  sql: "select a.id, b.zip from raw.people a, raw.people b where not exists (from raw.orders where buyer = a.id and buyer = b.id)"
  own: ""
- name: a subquery on the subject
  sql: "select buyer, (select max(illness) from raw.people where id = buyer) as worst from raw.orders"
  own: "worst"
- name: a subquery on everyone
  sql: "select id, (select max(illness) from raw.people) as worst from raw.people"
  own: ""
- name: a group by the subject
  sql: "select id, list(illness) as illnesses from raw.people group by id"
  own: "illnesses"
- name: a rollup of it
  sql: "select id, list(illness) as illnesses from raw.people group by rollup (id)"
  own: ""
- name: a group by something else
  sql: "select id, oldest from raw.people join (select tier, max(age) as oldest from raw.people group by tier) using (tier)"
  own: ""
- name: windows
  sql: "select id, lag(zip) over (partition by id) as mine, lag(zip) over (order by id) as next, rank() over (order by age) as place from raw.people"
  own: "mine"
- name: a union
  sql: "select id, zip, null as illness from raw.people union all select id, null, illness from raw.people"
  own: "illness zip"
- name: a union with one wrong branch
  sql: "select id, zip, age from raw.people union all select buyer, zip, age from raw.orders, raw.people"
  own: ""
- name: a recursion that moves on to others
  sql: "with recursive r as (select id, zip from raw.people union select r.id, p.zip from r join raw.people p on p.tier = r.id) from r"
  own: ""
- name: a reference
  sql: "select buyer, dose from raw.invoices join raw.lines on invoice = id"
  own: "dose"
- name: a group by a reference
  sql: "select buyer, total from raw.invoices join (select invoice, sum(dose) as total from raw.lines group by 1) on invoice = id"
  own: "total"
- name: a second subject of the row
  sql: "select buyer, zip from raw.invoices i join raw.people p on p.id = referrer"
  own: ""
- name: a thing is its buyer's
  sql: "select buyer, cures from raw.invoices i join raw.lines on invoice = i.id join raw.drugs d on d.id = drug"
  own: "cures"
- name: a thing links no two buyers
  sql: "select a.invoice, b.dose from raw.lines a join raw.drugs d on d.id = a.drug join raw.lines b on d.id = b.drug"
  own: ""
- name: an earlier step's mix
  steps: ["select buyer, zip from raw.orders, raw.people"]
  sql: select id, s.zip, age from raw.people join raw.step1 s on id = buyer
  own: age
- name: an earlier step's reference
  steps: ["select invoice, dose * 2 as dose from raw.lines"]
  sql: select buyer, dose from raw.invoices join raw.step1 on invoice = id
  own: dose
- name: a thing that an earlier step gave to somebody
  steps: ["select d.id, dose from raw.lines join raw.drugs d on d.id = drug"]
  sql: select invoice, s.dose from raw.lines join raw.step1 s on s.id = drug
  own: ""
