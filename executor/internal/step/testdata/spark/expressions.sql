-- Each line is an expression over raw.odd, and must give the same on both engines.
i + b
i * 2 - m
-i
i / 0
f / (i - i)
m / 3
m * m
m + 0.001
i // 3
i % 3
m % 2
abs(m)
sign(f)
floor(f)
ceil(m)
round(f)
round(f, 2)
round(f, -1)
round(m, 1)
round(i, -1)
sqrt(abs(f))
pow(i, 2)
pow(sign(i), f)
isnan(f)
isinf(f)
isfinite(f)
greatest(i, b, 3)
least(s, 'b')
try_cast(f as int)
try_cast(f as decimal(12, 2))
try_cast(f as float)
try_cast(f / 7 as decimal(38, 18))
try_cast(m / 7 * 1e35 as hugeint)::varchar
try_cast((m / 7)::float as decimal(38, 20))
m::int
m::decimal(9, 1)
try_cast(b as int)
try_cast(m as decimal(3, 2))
i::boolean
(i > 0)::int
m::double
b::varchar
m::varchar
try_cast(m / 1000 as decimal(3, 3))::varchar
d::varchar
ts::varchar
tz::varchar
(i > 0)::varchar
d::timestamp
ts::timestamptz
tz::timestamp
tz::date
try_cast(n as int)
try_cast(n as decimal(9, 1))
try_cast(n as double)
try_cast(w as date)
try_cast(w as timestamp)
try_cast(w as timestamptz)
try_cast(s as boolean)
lower(s)
upper(s)
length(s)
strlen(s)
trim(s)
ltrim(s)
rtrim(s, 'c ')
s || 'it''s \n ${spark.master} "#@$1" 😀'
concat(s, i, d)
concat_ws('-', s, n)
replace(s, 'a', '\')
md5(s)
sha256(s)
contains(s, 'b')
starts_with(s, 'a')
ends_with(s, 'c')
strpos(s, 'b')
left(s, i)
right(s, i)
s[1:2]
s[2:40]
s[3:2]
substring(s, 2, 2)
substring(s, i)
substring(s, i, 2)
substring(s, 2, i)
substring(s, -2, i)
substring(s, i, i)
lpad(s, 4, 'xy')
rpad(s, 2, '*')
repeat('*', least(i, 5))
split_part(s, 'b', 2)
s like 'a\%'
s like 'a_c'
s not like '%b%'
s ilike 'ΟΔ%'
s < 'b'
s in ('abc', null)
i not in (1, 2)
i between -2 and 3
i is distinct from b
coalesce(i, b, 7)
nullif(i, 3)
case when i > 0 then 'p' when i < 0 then 'n' end
year(d)
quarter(ts)
month(tz)
week(d)
day(tz)
dayofweek(d)
isodow(d)
dayofyear(d)
hour(tz)
minute(ts)
second(ts)
extract(year from tz)
epoch(ts)
last_day(d)
d + 30
d - date '2000-01-01'
d + interval 1 month
ts - interval '1 year 2 days 3 hours'
tz + '90 minutes'::interval
tz - interval '1 month 3 hours'
tz - interval '1 month 1 day'
now() = now()
date_trunc('week', d)
date_trunc('hour', tz)
date_trunc('quarter', ts)
date_diff('month', d, ts)
date_diff('day', ts, tz)
date_diff('hour', timestamp '1970-01-01 00:30:00', ts)
time_bucket(interval 10 minutes, ts)
time_bucket(interval 2 weeks, d)
time_bucket(interval 5 months, tz)
strftime(ts, '%Y-%m-%d %H:%M')
make_date(2020, 2, abs(i) % 28 + 1)
tz > timestamptz '2024-03-31 01:30:00+02'
1e300::double
'nan'::double
12345678901234567890123
'\xAA'::blob
row_number() over (order by f desc, id)
rank() over (partition by i > 0 order by s)
dense_rank() over (order by i nulls first)
ntile(3) over (order by id)
lag(s, 2, 'none') over (order by id)
lead(i) over (order by id)
last_value(m ignore nulls) over (order by id)
sum(m) over (order by i)
avg(b) over (order by id rows between 1 preceding and 2 following)
count(*) over ()
i in (select b from raw.odd)
i not in (select b from raw.odd where b is not null)
i in (select o.b from raw.odd o where o.s > odd.s)
i > all (select o.i from raw.odd o where o.id < 3)
exists (from raw.odd o where o.i = odd.b)
(select count(*) from raw.odd o where o.i < odd.i)
(select o.s from raw.odd o where o.id = odd.id + 1)
(select max(m) from raw.odd)
