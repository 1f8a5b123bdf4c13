CREATE VIEW information.schemata AS
    SELECT 'sluice' AS catalog_name, nspname AS schema_name, 'sluice' AS schema_owner,
        NULL::TEXT AS default_character_set_catalog, NULL::TEXT AS default_character_set_schema,
        NULL::TEXT AS default_character_set_name, NULL::TEXT AS sql_path
    FROM postgres.pg_namespace;
CREATE VIEW information.tables AS
    SELECT 'sluice' AS table_catalog, zone AS table_schema, name AS table_name,
        CASE WHEN is_view THEN 'VIEW' ELSE 'BASE TABLE' END AS table_type, NULL::TEXT AS self_referencing_column_name,
        NULL::TEXT AS reference_generation, NULL::TEXT AS user_defined_type_catalog,
        NULL::TEXT AS user_defined_type_schema, NULL::TEXT AS user_defined_type_name, 'NO' AS is_insertable_into,
        'NO' AS is_typed, NULL::TEXT AS commit_action
    FROM facts.tables;
CREATE VIEW information.views AS
    SELECT 'sluice' AS table_catalog, zone AS table_schema, name AS table_name, NULL::TEXT AS view_definition,
        'NONE' AS check_option, 'NO' AS is_updatable, 'NO' AS is_insertable_into
    FROM facts.tables WHERE is_view;
CREATE VIEW information.columns AS
    SELECT 'sluice' AS table_catalog, t.zone AS table_schema, t.name AS table_name, c.name AS column_name,
        c.number::INT AS ordinal_position, NULL::TEXT AS column_default, 'YES' AS is_nullable,
        CASE WHEN y.category = 'A' THEN 'ARRAY' ELSE y.sql_name END AS data_type,
        NULL::INT AS character_maximum_length, NULL::INT AS character_octet_length,
        CASE WHEN y.name = 'numeric' THEN facts.numeric_precision(c.modifier)
            WHEN y.name = 'float4' THEN 24 WHEN y.name = 'float8' THEN 53
            WHEN y.category = 'N' THEN 8 * y.size END::INT AS numeric_precision,
        CASE WHEN y.name = 'numeric' THEN 10 WHEN y.category = 'N' THEN 2 END AS numeric_precision_radix,
        CASE WHEN y.name = 'numeric' THEN facts.numeric_scale(c.modifier)
            WHEN y.name IN ('int2', 'int4', 'int8') THEN 0 END AS numeric_scale,
        CASE WHEN y.name = 'date' THEN 0 WHEN y.category IN ('D', 'T') THEN 6 END AS datetime_precision,
        NULL::TEXT AS interval_type, NULL::INT AS interval_precision, NULL::TEXT AS character_set_catalog,
        NULL::TEXT AS character_set_schema, NULL::TEXT AS character_set_name, NULL::TEXT AS collation_catalog,
        NULL::TEXT AS collation_schema, NULL::TEXT AS collation_name, NULL::TEXT AS domain_catalog,
        NULL::TEXT AS domain_schema, NULL::TEXT AS domain_name, 'sluice' AS udt_catalog, 'pg_catalog' AS udt_schema,
        y.name AS udt_name, c.number::TEXT AS dtd_identifier, 'NO' AS is_self_referencing, 'NO' AS is_identity,
        NULL::TEXT AS identity_generation, 'NEVER' AS is_generated, NULL::TEXT AS generation_expression,
        'NO' AS is_updatable
    FROM facts.columns AS c JOIN facts.tables AS t ON t.oid = c.table_oid JOIN facts.types AS y ON y.oid = c.type_oid
    ORDER BY t.zone, t.name, c.number;
CREATE VIEW information.table_privileges AS
    SELECT 'sluice' AS grantor, reader.name AS grantee, table_catalog, table_schema, table_name,
        'SELECT' AS privilege_type, 'NO' AS is_grantable, 'YES' AS with_hierarchy
    FROM information.tables, facts.reader;
CREATE VIEW information.role_table_grants AS FROM information.table_privileges;
CREATE VIEW information.column_privileges AS
    SELECT 'sluice' AS grantor, reader.name AS grantee, table_catalog, table_schema, table_name, column_name,
        'SELECT' AS privilege_type, 'NO' AS is_grantable
    FROM information.columns, facts.reader;
CREATE VIEW information.character_sets AS
    SELECT NULL::TEXT AS character_set_catalog, NULL::TEXT AS character_set_schema, 'UTF8' AS character_set_name,
        'UCS' AS character_repertoire, 'UTF8' AS form_of_use;

-- The lake has none of the following, but clients ask.
CREATE TABLE information.table_constraints (
    constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, table_catalog TEXT, table_schema TEXT,
    table_name TEXT, constraint_type TEXT, is_deferrable TEXT, initially_deferred TEXT, enforced TEXT);
CREATE TABLE information.key_column_usage (
    constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, table_catalog TEXT, table_schema TEXT,
    table_name TEXT, column_name TEXT, ordinal_position INT, position_in_unique_constraint INT);
CREATE TABLE information.constraint_column_usage (
    table_catalog TEXT, table_schema TEXT, table_name TEXT, column_name TEXT, constraint_catalog TEXT,
    constraint_schema TEXT, constraint_name TEXT);
CREATE TABLE information.referential_constraints (
    constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, unique_constraint_catalog TEXT,
    unique_constraint_schema TEXT, unique_constraint_name TEXT, match_option TEXT, update_rule TEXT, delete_rule TEXT);
CREATE TABLE information.check_constraints (
    constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, check_clause TEXT);
CREATE TABLE information.routines (
    specific_catalog TEXT, specific_schema TEXT, specific_name TEXT, routine_catalog TEXT, routine_schema TEXT,
    routine_name TEXT, routine_type TEXT, data_type TEXT, routine_definition TEXT);
CREATE TABLE information.parameters (
    specific_catalog TEXT, specific_schema TEXT, specific_name TEXT, ordinal_position INT, parameter_mode TEXT,
    parameter_name TEXT, data_type TEXT);
CREATE TABLE information.sequences (sequence_catalog TEXT, sequence_schema TEXT, sequence_name TEXT, data_type TEXT);
CREATE TABLE information.triggers (
    trigger_catalog TEXT, trigger_schema TEXT, trigger_name TEXT, event_manipulation TEXT, event_object_schema TEXT,
    event_object_table TEXT, action_statement TEXT);
