-- Each line is a query, and must give the same rows on both engines.
select i > 0 as p, year(d) as y, grouping(i > 0, year(d)) as g, count(*) as n, count(distinct s) filter (m > 0) as c, sum(b) as sb, avg(m) as am, min(s) as lo, max(tz) as hi, median(i) as md, quantile_cont(i, 0.3) as q, stddev(i) as sd, bool_or(i > 2) as o, arg_max(s, id) as last, string_agg(s, '|' order by id) as l from raw.odd group by rollup(1, 2)
select count(*) as n, sum(i) as total from raw.odd where id < 0 group by rollup(s)
select id, a.s, o.m from raw.odd a full join (from raw.odd where i > 0) o using (id) where a.i is distinct from 3
with c as (select i from raw.odd) (from c except all select 3) union all (from c intersect select b from raw.odd) union all values (1), (null)
select distinct on (i > 0) id, s from raw.odd anti join (select 1 as one) on id = one order by i > 0, m desc, id
select id, unnest(string_split(s, 'b')) as part from (from raw.odd order by f, id limit 5 offset 1)
select id, (select o.s from raw.odd o where o.id <= odd.id) as one, (select count(*) from raw.odd o where o.id < odd.n::int) as n from raw.odd where id = 1
select id from raw.odd where id = 1 and s = (select o.s from raw.odd o where o.id <= odd.id)
