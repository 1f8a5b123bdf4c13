-- Both servers read this.
create table customer (customer_id int primary key, first_name varchar(20), last_name varchar(20), email varchar(40));
insert into customer values (1, 'Ada', 'Berg', 'a@web.de'), (2, 'Bo', 'Holm', 'b@web.de'), (3, 'Cy', 'Lund', 'c@web.de');

-- Copies, and what refers to them. The dimension's own numbers mean other people in the original.
create table dim_customers (customer_key int primary key, customer_id int, full_name varchar(40));
insert into dim_customers values (2, 1, 'Ada Berg'), (1, 2, 'Bo Holm'), (3, 3, 'Cy Lund');
create table fct_sales (customer_key int, amount int);
insert into fct_sales values (2, 10), (1, 20);
create table stg_customers as select concat(customer_id, '') as customer_id, upper(email) as email_address from customer;
create table customers_backup_2024 as select customer_id as id, email from customer;
create table customer_snap as select customer_id, email from customer;
insert into customer_snap values (1, 'former@web.de');
create table customer_history as select customer_id, 1 as visits from customer;
create table shipping as select customer_id, 5 as cents from customer;

-- Other people under the same keys, and tables that do not show whose keys they have.
create table customer_old (customer_id int, email varchar(40));
insert into customer_old values (1, 'x@web.de'), (2, 'y@web.de');
create table partner_customers (customer_id int primary key, email varchar(40));
insert into partner_customers values (1, 'z@web.de'), (2, 'b@web.de'), (3, 'c@web.de');
create table scored_customers as select customer_id, 7 as score from customer;
create table newsletter as select customer_id as id, email from customer where customer_id < 3;

-- Two tables that began as one, and differ only beyond their first rows. All have the same filler for a phone number.
create table members (id int primary key, email varchar(40), phone varchar(20));
insert into members
with recursive r (n) as (select 0 union all select n + 1 from r where n < 39)
select a.n * 40 + b.n, concat('m', a.n * 40 + b.n, '@web.de'), '030 0000000' from r a, r b where a.n * 40 + b.n < 1210;
create table members_new as select * from members;
update members_new set email = concat('other', email) where id >= 1200;
create table mailing as select id, email from members;

create table patient (clinic int, no int, last_name varchar(20), primary key (clinic, no));
insert into patient values (1, 2, 'Moss'), (2, 2, 'Reed');
create table patient_copy as select * from patient;

-- A copy has none of its original's foreign keys.
create table employee (id int primary key, last_name varchar(20));
insert into employee values (7, 'Voss'), (8, 'Wahl');
create table guest (guest_id int primary key, email varchar(40), served int, foreign key (served) references employee (id));
insert into guest values (1, 'g@web.de', 7), (2, 'h@web.de', 8);
create table guest_backup as select * from guest;
