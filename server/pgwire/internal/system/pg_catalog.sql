-- The relations of pg_catalog that have rows, with the columns that PostgreSQL 15 gives them.

CREATE VIEW pg_namespace AS
SELECT id::oid AS oid, name::name AS nspname, 10::oid AS nspowner, NULL::text[] AS nspacl
FROM (VALUES (11, 'pg_catalog'), (2200, 'public'), (13000, 'information_schema')) AS n (id, name);

CREATE VIEW pg_class AS
SELECT id::oid AS oid, name::name AS relname, namespace::oid AS relnamespace, 0::oid AS reltype, 0::oid AS reloftype,
    owner::oid AS relowner, (CASE kind WHEN 'r' THEN 2 WHEN 'i' THEN 403 ELSE 0 END)::oid AS relam, id::oid AS relfilenode,
    0::oid AS reltablespace, 0 AS relpages, rows::float8 AS reltuples, 0 AS relallvisible, 0::oid AS reltoastrelid,
    indexed AS relhasindex, false AS relisshared, 'p'::"char" AS relpersistence, kind::"char" AS relkind, width::int2 AS relnatts,
    0::int2 AS relchecks, false AS relhasrules, id IN (SELECT target FROM facts.keys UNION SELECT relation FROM facts.keys WHERE kind = 'f')
    AS relhastriggers, false AS relhassubclass, false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated,
    'd'::"char" AS relreplident, false AS relispartition, 0::oid AS relrewrite, NULL::text[] AS relacl, NULL::text[] AS reloptions,
    NULL::text AS relpartbound
FROM facts.relations;

CREATE VIEW pg_attribute AS
SELECT c.relation::oid AS attrelid, c.name::name AS attname, c.type::oid AS atttypid, -1 AS attstattarget, t.size::int2 AS attlen,
    c.number::int2 AS attnum, 0 AS attndims, -1 AS attcacheoff, c.modifier::int4 AS atttypmod, t.size > 0 AS attbyval,
    'i'::"char" AS attalign, 'p'::"char" AS attstorage, ''::"char" AS attcompression, c.required AS attnotnull, false AS atthasdef,
    false AS atthasmissing, ''::"char" AS attidentity, ''::"char" AS attgenerated, false AS attisdropped, true AS attislocal,
    0 AS attinhcount, (CASE t.category WHEN 'S' THEN 100 ELSE 0 END)::oid AS attcollation, NULL::text[] AS attacl,
    NULL::text[] AS attoptions, NULL::text[] AS attfdwoptions
FROM facts.columns AS c JOIN facts.types AS t ON t.id = c.type;

CREATE VIEW pg_type AS
SELECT id::oid AS oid, name::name AS typname, 11::oid AS typnamespace, 10::oid AS typowner, size::int2 AS typlen, size > 0 AS typbyval,
    (CASE WHEN category IN ('P', 'X') THEN 'p' ELSE 'b' END)::"char" AS typtype, category::"char" AS typcategory, false AS typispreferred,
    true AS typisdefined, ','::"char" AS typdelim, 0::oid AS typrelid, element::oid AS typelem, "array"::oid AS typarray,
    (CASE WHEN name LIKE '\_%' THEN 'array_in' ELSE name || 'in' END)::regproc AS typinput,
    (CASE WHEN name LIKE '\_%' THEN 'array_out' ELSE name || 'out' END)::regproc AS typoutput,
    (CASE WHEN name LIKE '\_%' THEN 'array_recv' ELSE name || 'recv' END)::regproc AS typreceive,
    (CASE WHEN name LIKE '\_%' THEN 'array_send' ELSE name || 'send' END)::regproc AS typsend,
    'i'::"char" AS typalign, 'p'::"char" AS typstorage, false AS typnotnull, 0::oid AS typbasetype, -1 AS typtypmod, 0 AS typndims,
    (CASE category WHEN 'S' THEN 100 ELSE 0 END)::oid AS typcollation, NULL::text AS typdefaultbin, NULL::text AS typdefault,
    NULL::text[] AS typacl
FROM facts.types;

-- Nothing checks a foreign key, so none is validated.
CREATE VIEW pg_constraint AS
SELECT id::oid AS oid, name::name AS conname, 2200::oid AS connamespace, kind::"char" AS contype, false AS condeferrable,
    false AS condeferred, kind = 'p' AS convalidated, relation::oid AS conrelid, 0::oid AS contypid, index::oid AS conindid,
    0::oid AS conparentid, target::oid AS confrelid, (CASE kind WHEN 'f' THEN 'a' ELSE ' ' END)::"char" AS confupdtype,
    (CASE kind WHEN 'f' THEN 'a' ELSE ' ' END)::"char" AS confdeltype, (CASE kind WHEN 'f' THEN 's' ELSE ' ' END)::"char" AS confmatchtype,
    true AS conislocal, 0 AS coninhcount, true AS connoinherit, columns::int2[] AS conkey,
    nullif(target_columns, '')::int2[] AS confkey, NULL::oid[] AS conexclop, NULL::text AS conbin
FROM facts.keys;

CREATE VIEW pg_index AS
SELECT index::oid AS indexrelid, relation::oid AS indrelid, cardinality(columns::int2[])::int2 AS indnatts,
    cardinality(columns::int2[])::int2 AS indnkeyatts, true AS indisunique, false AS indnullsnotdistinct, true AS indisprimary,
    false AS indisexclusion, true AS indimmediate, false AS indisclustered, true AS indisvalid, false AS indcheckxmin, true AS indisready,
    true AS indislive, false AS indisreplident, columns::int2vector AS indkey, zeros::int2vector AS indcollation,
    zeros::int2vector AS indclass, zeros::int2vector AS indoption, NULL::text AS indexprs, NULL::text AS indpred
FROM (SELECT *, regexp_replace(columns, '\d+', '0', 'g') AS zeros FROM facts.keys WHERE kind = 'p') AS k;

CREATE VIEW pg_description AS
SELECT id::oid AS objoid, 1259::oid AS classoid, 0 AS objsubid, description FROM facts.relations WHERE description IS NOT NULL
UNION ALL
SELECT relation::oid, 1259::oid, number::int4, description FROM facts.columns WHERE description IS NOT NULL;

CREATE VIEW pg_database AS
SELECT id::oid AS oid, name::name AS datname, 10::oid AS datdba, 6 AS encoding, 'c'::"char" AS datlocprovider, false AS datistemplate,
    true AS datallowconn, -1 AS datconnlimit, 1663::oid AS dattablespace, 'C' AS datcollate, 'C.UTF-8' AS datctype,
    NULL::text AS daticulocale, NULL::text AS datcollversion, NULL::text[] AS datacl
FROM facts.databases;

CREATE VIEW pg_roles AS
SELECT name::name AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole, false AS rolcreatedb, id <> 10 AS rolcanlogin,
    false AS rolreplication, -1 AS rolconnlimit, '********' AS rolpassword, NULL::timestamptz AS rolvaliduntil, false AS rolbypassrls,
    NULL::text[] AS rolconfig, id::oid AS oid
FROM facts.roles;

CREATE VIEW pg_user AS
SELECT rolname AS usename, oid AS usesysid, false AS usecreatedb, false AS usesuper, false AS userepl, false AS usebypassrls,
    rolpassword AS passwd, rolvaliduntil AS valuntil, rolconfig AS useconfig
FROM pg_roles WHERE rolcanlogin;

CREATE VIEW pg_settings AS
SELECT name, value AS setting, NULL::text AS unit, NULL::text AS category, NULL::text AS short_desc, 'user' AS context,
    'string' AS vartype, 'session' AS source, value AS boot_val, value AS reset_val
FROM facts.settings;

CREATE VIEW pg_am AS
SELECT id::oid AS oid, name::name AS amname, kind::"char" AS amtype
FROM (VALUES (2, 'heap', 't'), (403, 'btree', 'i')) AS a (id, name, kind);

CREATE VIEW pg_collation AS
SELECT 100::oid AS oid, 'default'::name AS collname, 11::oid AS collnamespace, 10::oid AS collowner, 'd'::"char" AS collprovider,
    true AS collisdeterministic, -1 AS collencoding, NULL::text AS collcollate, NULL::text AS collctype;

CREATE VIEW pg_tablespace AS
SELECT 1663::oid AS oid, 'pg_default'::name AS spcname, 10::oid AS spcowner, NULL::text[] AS spcacl, NULL::text[] AS spcoptions;

CREATE VIEW pg_tables AS
SELECT 'public'::name AS schemaname, relname AS tablename, pg_get_userbyid(relowner) AS tableowner, NULL::name AS tablespace,
    relhasindex AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
FROM pg_class WHERE relkind = 'r';

CREATE VIEW pg_indexes AS
SELECT 'public'::name AS schemaname, r.name::name AS tablename, k.name::name AS indexname, NULL::name AS tablespace,
    pg_get_indexdef(k.index) AS indexdef
FROM facts.keys AS k JOIN facts.relations AS r ON r.id = k.relation WHERE k.kind = 'p';

CREATE VIEW pg_stat_user_tables AS
SELECT id::oid AS relid, 'public'::name AS schemaname, name::name AS relname, nullif(rows, -1) AS n_live_tup
FROM facts.relations WHERE kind = 'r';
