-- A macro's arguments are bound within its subquery, where a column of the same name would take their place. So the
-- macros read only these tables, whose columns have names that no query uses.
CREATE TABLE facts.objects (_kind, _oid, _name, _is_visible) AS
    SELECT 'relation', oid, zone || '.' || name, is_visible FROM facts.tables
    UNION ALL SELECT 'relation', oid, name, true FROM facts.system_relations
    UNION ALL SELECT 'type', oid, sql_name, true FROM facts.types
    UNION ALL SELECT 'schema', oid, name, true FROM facts.zones
    UNION ALL VALUES ('schema', 11, 'pg_catalog', true), ('schema', 13000, 'information_schema', true),
        ('role', 10, 'sluice', true)
    UNION ALL SELECT 'role', 16383, name, true FROM facts.reader WHERE name <> 'sluice';
CREATE TABLE facts.spellings (_kind, _oid, _name) AS
    SELECT _kind, _oid, _name FROM facts.objects
    UNION SELECT 'relation', min(oid), name FROM facts.tables WHERE is_visible GROUP BY name HAVING count(*) = 1
    UNION SELECT 'type', oid, name FROM facts.types;
CREATE TABLE facts.descriptions (_oid, _catalog, _number, _text) AS
    SELECT oid, 1259::BIGINT, 0, description FROM facts.tables WHERE description IS NOT NULL
    UNION ALL SELECT table_oid, 1259, number, description FROM facts.columns WHERE description IS NOT NULL;

CREATE MACRO facts.name_of(what, id) AS (SELECT min(_name) FROM facts.objects WHERE _kind = what AND _oid = id);
CREATE MACRO facts.oid_of(what, spelling) AS coalesce(try_cast(spelling AS BIGINT), (
    SELECT min(_oid) FROM facts.spellings
    WHERE _kind = what AND _name = lower(regexp_replace(replace(spelling::TEXT, '"', ''), '^(pg_catalog|sluice)\.', ''))
));
CREATE MACRO facts.existing(what, spelling) AS coalesce(
    facts.oid_of(what, spelling),
    CASE WHEN spelling IS NOT NULL THEN error(what || ' "' || spelling || '" does not exist') END);

-- A cast to one of these types turns a name into an OID, and an OID into a name.
CREATE MACRO postgres.regclass(x BIGINT) AS facts.name_of('relation', x), (x TEXT) AS facts.existing('relation', x);
CREATE MACRO postgres.regtype(x BIGINT) AS facts.name_of('type', x), (x TEXT) AS facts.existing('type', x);
CREATE MACRO postgres.regnamespace(x BIGINT) AS facts.name_of('schema', x), (x TEXT) AS facts.existing('schema', x);
CREATE MACRO postgres.regrole(x BIGINT) AS facts.name_of('role', x), (x TEXT) AS facts.existing('role', x);
CREATE MACRO postgres.regproc(x) AS replace(x::TEXT, 'pg_catalog.', '');
CREATE MACRO postgres.regprocedure(x) AS x::TEXT;
CREATE MACRO postgres.to_regclass(x) AS facts.oid_of('relation', x);
CREATE MACRO postgres.to_regtype(x) AS facts.oid_of('type', x);
CREATE MACRO postgres.to_regnamespace(x) AS facts.oid_of('schema', x);

CREATE MACRO facts.numeric_precision(modifier) AS CASE WHEN modifier >= 4 THEN (modifier - 4) >> 16 END;
CREATE MACRO facts.numeric_scale(modifier) AS CASE WHEN modifier >= 4 THEN (modifier - 4) & 65535 END;
CREATE MACRO postgres.format_type(id, modifier) AS replace(facts.name_of('type', id), 'numeric', 'numeric' ||
    coalesce('(' || facts.numeric_precision(modifier::INT) || ',' || facts.numeric_scale(modifier::INT) || ')', ''));

CREATE MACRO postgres.col_description(id, place) AS (
    SELECT min(_text) FROM facts.descriptions WHERE _oid = id AND _number = place);
CREATE MACRO postgres.obj_description(id) AS postgres.col_description(id, 0),
    (id, kind) AS CASE WHEN kind = 'pg_class' THEN postgres.col_description(id, 0) END;
CREATE MACRO postgres.shobj_description(id, kind) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_userbyid(id) AS facts.name_of('role', id);
CREATE MACRO postgres.pg_encoding_to_char(number) AS 'UTF8';
CREATE MACRO postgres.getdatabaseencoding() AS 'UTF8';
CREATE MACRO postgres.pg_client_encoding() AS 'UTF8';
CREATE MACRO postgres.pg_is_in_recovery() AS false;
CREATE MACRO postgres.pg_my_temp_schema() AS 0::BIGINT;
CREATE MACRO postgres.pg_is_other_temp_schema(id) AS false;
CREATE MACRO postgres.pg_advisory_unlock_all() AS NULL::TEXT;

CREATE MACRO postgres.pg_table_is_visible(id) AS (
    SELECT bool_or(_is_visible) FROM facts.objects WHERE _kind = 'relation' AND _oid = id);
CREATE MACRO postgres.pg_type_is_visible(id) AS true;
CREATE MACRO postgres.pg_function_is_visible(id) AS true;
CREATE MACRO postgres.pg_collation_is_visible(id) AS true;
CREATE MACRO postgres.pg_opclass_is_visible(id) AS true;

-- The reader may read all that is listed, and do nothing else.
CREATE MACRO facts.is_reading(privilege) AS regexp_matches(privilege, '(?i)(select|usage|connect)\s*(,|$)');
CREATE MACRO facts.may(what, target, privilege) AS
    facts.is_reading(privilege) AND facts.name_of(what, facts.oid_of(what, target)) IS NOT NULL;
CREATE MACRO postgres.has_table_privilege(target, privilege) AS facts.may('relation', target, privilege),
    (who, target, privilege) AS facts.may('relation', target, privilege);
CREATE MACRO postgres.has_any_column_privilege(target, privilege) AS facts.may('relation', target, privilege),
    (who, target, privilege) AS facts.may('relation', target, privilege);
CREATE MACRO postgres.has_column_privilege(target, part, privilege) AS facts.may('relation', target, privilege),
    (who, target, part, privilege) AS facts.may('relation', target, privilege);
CREATE MACRO postgres.has_schema_privilege(target, privilege) AS facts.may('schema', target, privilege),
    (who, target, privilege) AS facts.may('schema', target, privilege);
CREATE MACRO postgres.has_database_privilege(target, privilege) AS facts.is_reading(privilege),
    (who, target, privilege) AS facts.is_reading(privilege);
CREATE MACRO postgres.pg_has_role(target, privilege) AS false, (who, target, privilege) AS false;

-- These describe what the lake does not have, or does not tell here.
CREATE MACRO postgres.pg_get_expr(tree, id) AS NULL::TEXT, (tree, id, pretty) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_viewdef(id) AS NULL::TEXT, (id, pretty) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_ruledef(id) AS NULL::TEXT, (id, pretty) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_triggerdef(id) AS NULL::TEXT, (id, pretty) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_constraintdef(id) AS NULL::TEXT, (id, pretty) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_indexdef(id) AS NULL::TEXT, (id, place, pretty) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_partkeydef(id) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_serial_sequence(relation, part) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_statisticsobjdef_columns(id) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_function_result(id) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_function_arguments(id) AS NULL::TEXT;
CREATE MACRO postgres.pg_get_function_identity_arguments(id) AS NULL::TEXT;
CREATE MACRO postgres.pg_tablespace_location(id) AS '';
CREATE MACRO postgres.pg_partition_ancestors(id) AS NULL::BIGINT;
CREATE MACRO postgres.pg_relation_is_publishable(id) AS false;
CREATE MACRO postgres.pg_relation_size(id) AS NULL::BIGINT;
CREATE MACRO postgres.pg_stat_get_numscans(id) AS NULL::BIGINT;
CREATE MACRO postgres.pg_table_size(id) AS NULL::BIGINT;
CREATE MACRO postgres.pg_indexes_size(id) AS NULL::BIGINT;
CREATE MACRO postgres.pg_total_relation_size(id) AS NULL::BIGINT;
CREATE MACRO postgres.pg_database_size(id) AS NULL::BIGINT;
CREATE MACRO postgres.pg_size_pretty(size) AS format_bytes(size::BIGINT);
CREATE MACRO postgres.pg_available_extensions() AS TABLE
    SELECT '' AS name, '' AS default_version, '' AS comment WHERE false;

CREATE MACRO postgres.pg_get_keywords() AS TABLE
    SELECT keyword_name AS word, 'R' AS catcode, 'reserved' AS catdesc FROM duckdb_keywords()
    WHERE keyword_category = 'reserved';
CREATE MACRO postgres.quote_ident(name) AS
    CASE WHEN regexp_full_match(name, '[a-z_][a-z_0-9]*') THEN name ELSE '"' || replace(name, '"', '""') || '"' END;
CREATE MACRO postgres.quote_literal(x) AS '''' || replace(x::TEXT, '''', '''''') || '''';
CREATE MACRO postgres.parse_ident(name) AS list_transform(
    regexp_extract_all(name, '"(?:[^"]|"")*"|[^.\s]+'),
    lambda _part: CASE WHEN _part[1] = '"' THEN replace(_part[2:-2], '""', '"') ELSE lower(_part) END);
CREATE MACRO postgres.array_lower(items, dimension) AS CASE WHEN len(items) > 0 THEN 1 END;
CREATE MACRO postgres.array_upper(items, dimension) AS nullif(len(items), 0);
CREATE MACRO postgres._pg_expandarray(items) AS
    unnest(list_transform(items, lambda _item, _place: {'x': _item, 'n': _place}));

-- This is PostgreSQL's format(), for %s, %I and %L. It has another name, since DuckDB has a format() too.
CREATE MACRO facts.text_after(template, n) AS regexp_split_to_array(template, '%[sIL]')[n + 1];
CREATE MACRO facts.formatted(template, n, x) AS CASE regexp_extract_all(template, '%[sIL]')[n]
    WHEN '%s' THEN coalesce(x::TEXT, '') WHEN '%I' THEN postgres.quote_ident(x::TEXT)
    WHEN '%L' THEN coalesce(postgres.quote_literal(x), 'NULL') END || facts.text_after(template, n);
CREATE MACRO postgres.pg_format(template, a) AS facts.text_after(template, 0) || facts.formatted(template, 1, a),
    (template, a, b) AS
        facts.text_after(template, 0) || facts.formatted(template, 1, a) || facts.formatted(template, 2, b);
