create schema archive;
create table archive.customer (id int primary key, last_name text);
insert into archive.customer values (1, 'Thistlewood');
create schema "v1.0";
create table "v1.0".things (a int, "A" int);
insert into "v1.0".things values (1, 2);
create table nothing ();

create type mood as enum ('fine');
create table odd (
  closes time, price numeric(8, 2), big numeric, m mood, tags text[], doc jsonb, span interval, cash money, host inet,
  until date, r int4range, words tsvector, bits bit(3), at timetz, u uuid);
insert into odd (closes) select '12:00' from generate_series(1, 1500);
insert into odd values (
  '24:00', 'NaN', 1e50, 'fine', '{a}', '{"a": 1}', '1 day', 3, '10.1.2.3', 'infinity', '[1,3)', 'a b', '101', '12:00+01',
  gen_random_uuid());

create table payment (id int, customer_id int) partition by range (id);
create table payment_1 partition of payment for values from (0) to (10);
alter table payment_1 add foreign key (customer_id) references customer;
insert into payment values (1, 1), (2, 2);

create user guest password 'secret';
grant select on "order", "Order Details" to guest;
grant select (id) on customer to guest;
