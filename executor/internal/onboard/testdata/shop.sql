-- Both servers read this. The test puts MySQL's quotes in the place of the double ones.
create table "Genre" ("GenreId" int primary key, "Name" varchar(40));
insert into "Genre" values (1, 'Rock'), (2, 'Jazz');

create table store (store_id int primary key, manager_id int);
create table "Employee" (
  "EmployeeId" int primary key, "LastName" varchar(40), "ReportsTo" int, store_id int, photo BINARY_TYPE,
  foreign key ("ReportsTo") references "Employee" ("EmployeeId"), foreign key (store_id) references store (store_id));
insert into store values (1, 1);
insert into "Employee" values (1, 'Quillfeather', null, 1, 'x'), (2, 'Marrowby', 1, 1, null);
alter table store add foreign key (manager_id) references "Employee" ("EmployeeId");

create table customer (
  support_rep_id int, id int primary key, email varchar(60), colour varchar(60), store_id int,
  foreign key (support_rep_id) references "Employee" ("EmployeeId"), foreign key (store_id) references store (store_id));
insert into customer values (1, 1, 'ada@example.org', 'ada2@example.org', 1), (2, 2, 'bo@example.org', 'red', 1);

create table "order" (
  id int primary key, employee_id int, customer_id int, total decimal(8, 2),
  foreign key (employee_id) references "Employee" ("EmployeeId"), foreign key (customer_id) references customer (id));
insert into "order" values (10, 1, 1, 9.5), (11, 1, 2, 3), (12, 2, null, 4);

create table "Order Details" (
  order_id int, line int, genre int, primary key (order_id, line),
  foreign key (order_id) references "order" (id), foreign key (genre) references "Genre" ("GenreId"));
insert into "Order Details" values (10, 1, 1), (10, 2, 2), (11, 1, 1), (12, 1, 1);

create table returned (o int, l int, foreign key (o, l) references "Order Details" (order_id, line));
insert into returned values (10, 2), (11, 1);

create table patient (clinic char(4), no int, born date, primary key (clinic, no));
create table visit (
  clinic char(4), id int, who int, primary key (clinic, id), foreign key (clinic, who) references patient (clinic, no));
create table dose (clinic char(4), visit int, mg int, foreign key (clinic, visit) references visit (clinic, id));
insert into patient values ('a/b', 1, '1971-02-03'), ('c', 1, '1981-02-03');
insert into visit values ('a/b', 1, 1), ('c', 1, 1), ('c', 2, null);
insert into dose values ('a/b', 1, 5), ('c', 1, 7), ('c', 2, 9);

create table "2024 Sales.Q1: #ü" (
  "no" int primary key, "a: b" int, "# c" int, "x.y" int, "*" int, "<<" int, "null" int, "select" int, "${a}" int, "it's" int,
  "two
lines" int);
insert into "2024 Sales.Q1: #ü" values (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
create table "null" ("x.y" int, foreign key ("x.y") references "2024 Sales.Q1: #ü" ("no"));
insert into "null" values (1);

create table unused (id int primary key, remark text);
create view genres as select * from "Genre";

-- Only a row beyond the sample has an address.
create table log (n int primary key, line varchar(40));
insert into log
with recursive r (n) as (select 0 union all select n + 1 from r where n < 39)
select a.n * 40 + b.n, 'fine' from r a, r b;
insert into log values (5000, 'cy@example.org');
