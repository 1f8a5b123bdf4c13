create table odd (
  day date, seen datetime, leap date, span time, y year, flags set('a', 'b'), bits bit(3), place point, doc json,
  big bigint unsigned, wide decimal(60, 5), hidden int invisible);
insert into odd (day) select '2020-01-01' from log;
set sql_mode = 'ALLOW_INVALID_DATES';
insert into odd values (
  '0000-00-00', '2020-00-01 00:00:00', '2021-02-31', '800:00:00', 2020, 'a,b', 5, point(1, 2), '{"a": 1}',
  18446744073709551615, 1);

create table payment (id int, customer_id int) engine = MyISAM;
insert into payment values (1, 1), (2, 2);

create user guest identified by 'secret';
grant select on `order` to guest;
grant select on `Order Details` to guest;
grant select (id) on customer to guest;
