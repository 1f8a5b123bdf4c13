-- The rows of these tables come from Go. Everything else is derived from them.
CREATE SCHEMA facts;
CREATE SCHEMA postgres;
CREATE SCHEMA information;

CREATE TABLE facts.reader (name TEXT);
CREATE TABLE facts.system_relations (oid BIGINT, name TEXT);
CREATE TABLE facts.zones (oid BIGINT, name TEXT);
CREATE TABLE facts.tables (
    oid BIGINT, zone_oid BIGINT, zone TEXT, name TEXT, is_view BOOL, is_visible BOOL, description TEXT);
CREATE TABLE facts.columns (
    table_oid BIGINT, number SMALLINT, name TEXT, type_oid BIGINT, modifier INT, description TEXT);
CREATE TABLE facts.types (
    oid BIGINT, name TEXT, sql_name TEXT, size SMALLINT, category TEXT, element_oid BIGINT, array_oid BIGINT);
