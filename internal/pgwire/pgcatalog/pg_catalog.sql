-- The role 10 owns everything. The schema 11 is pg_catalog.
CREATE VIEW postgres.pg_database AS
    SELECT 16382::BIGINT AS oid, 'sluice' AS datname, 10::BIGINT AS datdba, 6 AS encoding, 'c' AS datlocprovider,
        false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, 1663::BIGINT AS dattablespace,
        'C' AS datcollate, 'C' AS datctype, NULL::TEXT AS daticulocale, NULL::TEXT AS datcollversion,
        NULL::TEXT[] AS datacl;
CREATE VIEW postgres.pg_tablespace AS
    SELECT 1663::BIGINT AS oid, 'pg_default' AS spcname, 10::BIGINT AS spcowner, NULL::TEXT[] AS spcacl,
        NULL::TEXT[] AS spcoptions;
CREATE VIEW postgres.pg_roles AS
    SELECT _oid AS oid, _name AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole,
        false AS rolcreatedb, _name IN (FROM facts.reader) AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit,
        '********' AS rolpassword, NULL::TIMESTAMPTZ AS rolvaliduntil, false AS rolbypassrls, NULL::TEXT[] AS rolconfig
    FROM facts.objects WHERE _kind = 'role';
CREATE VIEW postgres.pg_user AS
    SELECT rolname AS usename, oid AS usesysid, false AS usecreatedb, false AS usesuper, false AS userepl,
        false AS usebypassrls, rolpassword AS passwd, rolvaliduntil AS valuntil, rolconfig AS useconfig
    FROM postgres.pg_roles WHERE rolcanlogin;
CREATE VIEW postgres.pg_namespace AS
    SELECT _oid AS oid, _name AS nspname, 10::BIGINT AS nspowner, NULL::TEXT[] AS nspacl
    FROM facts.objects WHERE _kind = 'schema';
CREATE TABLE postgres.pg_class AS
    SELECT oid, name AS relname, zone_oid AS relnamespace, 0::BIGINT AS reltype, 0::BIGINT AS reloftype,
        10::BIGINT AS relowner, 0::BIGINT AS relam, 0::BIGINT AS relfilenode, 0::BIGINT AS reltablespace,
        0 AS relpages, -1::REAL AS reltuples, 0 AS relallvisible, 0::BIGINT AS reltoastrelid, false AS relhasindex,
        false AS relisshared, 'p' AS relpersistence, CASE WHEN is_view THEN 'v' ELSE 'r' END AS relkind,
        (SELECT count(*) FROM facts.columns WHERE table_oid = oid)::SMALLINT AS relnatts, 0::SMALLINT AS relchecks,
        false AS relhasrules, false AS relhastriggers, false AS relhassubclass, false AS relrowsecurity,
        false AS relforcerowsecurity, true AS relispopulated, 'd' AS relreplident, false AS relispartition,
        [postgres.quote_ident(reader_name) || '=r/sluice'] AS relacl,
        NULL::TEXT[] AS reloptions, NULL::TEXT AS relpartbound
    FROM facts.tables, facts.reader AS reader(reader_name);
CREATE TABLE postgres.pg_attribute AS
    SELECT table_oid AS attrelid, c.name AS attname, type_oid AS atttypid, -1 AS attstattarget, size AS attlen,
        number AS attnum, (category = 'A')::INT AS attndims, modifier AS atttypmod, size BETWEEN 1 AND 8 AS attbyval,
        'i' AS attalign, 'p' AS attstorage, '' AS attcompression, false AS attnotnull, false AS atthasdef,
        false AS atthasmissing, '' AS attidentity, '' AS attgenerated, false AS attisdropped, true AS attislocal,
        0 AS attinhcount, 0::BIGINT AS attcollation, NULL::TEXT[] AS attacl, NULL::TEXT[] AS attoptions,
        NULL::TEXT[] AS attfdwoptions
    FROM facts.columns AS c JOIN facts.types ON oid = type_oid ORDER BY table_oid, number;
-- ADBC tells a type by the name of its receiving function, so those names are exactly PostgreSQL's.
CREATE TABLE postgres.pg_type AS
    SELECT oid, name AS typname, 11::BIGINT AS typnamespace, 10::BIGINT AS typowner, size AS typlen,
        size BETWEEN 1 AND 8 AS typbyval, 'b' AS typtype, category AS typcategory, false AS typispreferred,
        true AS typisdefined, ',' AS typdelim, 0::BIGINT AS typrelid, element_oid AS typelem, array_oid AS typarray,
        stem || 'in' AS typinput, stem || 'out' AS typoutput, stem || 'recv' AS typreceive, stem || 'send' AS typsend,
        'i' AS typalign, 'p' AS typstorage, false AS typnotnull, 0::BIGINT AS typbasetype, -1 AS typtypmod,
        0 AS typndims, 0::BIGINT AS typcollation, NULL::TEXT AS typdefaultbin, NULL::TEXT AS typdefault,
        NULL::TEXT[] AS typacl
    FROM (
        SELECT *, CASE WHEN category = 'A' THEN 'array_'
            WHEN category IN ('D', 'T', 'V') OR name IN ('json', 'jsonb', 'numeric', 'uuid') THEN name || '_'
            ELSE name END AS stem
        FROM facts.types);
CREATE TABLE postgres.pg_proc (
    oid BIGINT, proname TEXT, pronamespace BIGINT, proowner BIGINT, prolang BIGINT, prokind TEXT, prosecdef BOOL,
    proisstrict BOOL, proretset BOOL, provolatile TEXT, proparallel TEXT, pronargs SMALLINT, prorettype BIGINT,
    proargtypes BIGINT[], proallargtypes BIGINT[], proargmodes TEXT[], proargnames TEXT[], prosrc TEXT, proacl TEXT[]);
-- Npgsql knows only the types whose receiving function is here. They are in no schema, so no client lists them.
INSERT INTO postgres.pg_proc (oid, proname, pronamespace)
    SELECT 10000 + min(oid), typreceive, 0 FROM postgres.pg_type GROUP BY typreceive;
CREATE VIEW postgres.pg_description (objoid, classoid, objsubid, description) AS FROM facts.descriptions;
CREATE VIEW postgres.pg_tables AS
    SELECT zone AS schemaname, name AS tablename, 'sluice' AS tableowner, NULL::TEXT AS tablespace,
        false AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
    FROM facts.tables WHERE NOT is_view;
CREATE VIEW postgres.pg_views AS
    SELECT zone AS schemaname, name AS viewname, 'sluice' AS viewowner, NULL::TEXT AS definition
    FROM facts.tables WHERE is_view;

-- The lake has none of the following, but clients ask.
CREATE TABLE postgres.pg_am (oid BIGINT, amname TEXT, amhandler TEXT, amtype TEXT);
CREATE TABLE postgres.pg_attrdef (oid BIGINT, adrelid BIGINT, adnum SMALLINT, adbin TEXT);
CREATE TABLE postgres.pg_auth_members (roleid BIGINT, member BIGINT, grantor BIGINT, admin_option BOOL);
CREATE TABLE postgres.pg_collation (
    oid BIGINT, collname TEXT, collnamespace BIGINT, collowner BIGINT, collprovider TEXT, collisdeterministic BOOL,
    collencoding INT, collcollate TEXT, collctype TEXT, colliculocale TEXT);
CREATE TABLE postgres.pg_constraint (
    oid BIGINT, conname TEXT, connamespace BIGINT, contype TEXT, condeferrable BOOL, condeferred BOOL,
    convalidated BOOL, conrelid BIGINT, contypid BIGINT, conindid BIGINT, conparentid BIGINT, confrelid BIGINT,
    confupdtype TEXT, confdeltype TEXT, confmatchtype TEXT, conislocal BOOL, coninhcount INT, connoinherit BOOL,
    conkey SMALLINT[], confkey SMALLINT[], conbin TEXT);
CREATE TABLE postgres.pg_depend (
    classid BIGINT, objid BIGINT, objsubid INT, refclassid BIGINT, refobjid BIGINT, refobjsubid INT, deptype TEXT);
CREATE TABLE postgres.pg_enum (oid BIGINT, enumtypid BIGINT, enumsortorder REAL, enumlabel TEXT);
CREATE TABLE postgres.pg_extension (
    oid BIGINT, extname TEXT, extowner BIGINT, extnamespace BIGINT, extrelocatable BOOL, extversion TEXT);
CREATE TABLE postgres.pg_foreign_server (oid BIGINT, srvname TEXT, srvowner BIGINT, srvfdw BIGINT, srvoptions TEXT[]);
CREATE TABLE postgres.pg_foreign_table (ftrelid BIGINT, ftserver BIGINT, ftoptions TEXT[]);
CREATE TABLE postgres.pg_index (
    indexrelid BIGINT, indrelid BIGINT, indnatts SMALLINT, indnkeyatts SMALLINT, indisunique BOOL,
    indnullsnotdistinct BOOL, indisprimary BOOL, indisexclusion BOOL, indimmediate BOOL, indisclustered BOOL,
    indisvalid BOOL, indisready BOOL, indislive BOOL, indisreplident BOOL, indkey SMALLINT[], indcollation BIGINT[],
    indclass BIGINT[], indoption SMALLINT[], indexprs TEXT, indpred TEXT);
CREATE TABLE postgres.pg_indexes (schemaname TEXT, tablename TEXT, indexname TEXT, tablespace TEXT, indexdef TEXT);
CREATE TABLE postgres.pg_inherits (inhrelid BIGINT, inhparent BIGINT, inhseqno INT, inhdetachpending BOOL);
CREATE TABLE postgres.pg_language (oid BIGINT, lanname TEXT, lanowner BIGINT, lanispl BOOL, lanpltrusted BOOL);
CREATE TABLE postgres.pg_matviews (
    schemaname TEXT, matviewname TEXT, matviewowner TEXT, tablespace TEXT, hasindexes BOOL, ispopulated BOOL,
    definition TEXT);
CREATE TABLE postgres.pg_opclass (
    oid BIGINT, opcmethod BIGINT, opcname TEXT, opcnamespace BIGINT, opcintype BIGINT, opcdefault BOOL);
CREATE TABLE postgres.pg_partitioned_table (partrelid BIGINT, partstrat TEXT, partnatts SMALLINT, partattrs SMALLINT[]);
CREATE TABLE postgres.pg_policy (
    oid BIGINT, polname TEXT, polrelid BIGINT, polcmd TEXT, polpermissive BOOL, polroles BIGINT[], polqual TEXT,
    polwithcheck TEXT);
CREATE TABLE postgres.pg_publication (oid BIGINT, pubname TEXT, pubowner BIGINT, puballtables BOOL);
CREATE TABLE postgres.pg_publication_namespace (oid BIGINT, pnpubid BIGINT, pnnspid BIGINT);
CREATE TABLE postgres.pg_publication_rel (oid BIGINT, prpubid BIGINT, prrelid BIGINT, prqual TEXT, prattrs SMALLINT[]);
CREATE TABLE postgres.pg_range (rngtypid BIGINT, rngsubtype BIGINT, rngmultitypid BIGINT, rngcollation BIGINT);
CREATE TABLE postgres.pg_rewrite (oid BIGINT, rulename TEXT, ev_class BIGINT, ev_type TEXT, ev_enabled TEXT);
CREATE TABLE postgres.pg_sequence (
    seqrelid BIGINT, seqtypid BIGINT, seqstart BIGINT, seqincrement BIGINT, seqmax BIGINT, seqmin BIGINT,
    seqcache BIGINT, seqcycle BOOL);
CREATE TABLE postgres.pg_shdescription (objoid BIGINT, classoid BIGINT, description TEXT);
CREATE TABLE postgres.pg_stat_user_tables (relid BIGINT, schemaname TEXT, relname TEXT, n_live_tup BIGINT);
CREATE TABLE postgres.pg_statistic_ext (
    oid BIGINT, stxrelid BIGINT, stxname TEXT, stxnamespace BIGINT, stxstattarget INT, stxkeys SMALLINT[],
    stxkind TEXT[]);
CREATE TABLE postgres.pg_trigger (
    oid BIGINT, tgrelid BIGINT, tgparentid BIGINT, tgname TEXT, tgfoid BIGINT, tgtype SMALLINT, tgenabled TEXT,
    tgisinternal BOOL, tgconstraint BIGINT);
