CREATE VIEW information_schema.schemata AS
SELECT current_catalog AS catalog_name, nspname AS schema_name, 'pg_database_owner'::name AS schema_owner FROM pg_namespace;

CREATE VIEW information_schema.tables AS
SELECT current_catalog AS table_catalog, 'public'::name AS table_schema, name::name AS table_name, 'BASE TABLE'::varchar AS table_type,
    'NO'::varchar AS is_insertable_into, 'NO'::varchar AS is_typed
FROM facts.relations WHERE kind = 'r';

CREATE VIEW information_schema.columns AS
SELECT current_catalog AS table_catalog, 'public'::name AS table_schema, r.name::name AS table_name, c.name::name AS column_name,
    c.number::int4 AS ordinal_position, NULL::varchar AS column_default,
    (CASE WHEN c.required THEN 'NO' ELSE 'YES' END)::varchar AS is_nullable, t.title::varchar AS data_type,
    NULL::int4 AS character_maximum_length, NULL::int4 AS character_octet_length,
    CASE t.name WHEN 'int8' THEN 64 WHEN 'float8' THEN 53 WHEN 'numeric' THEN 38 END AS numeric_precision,
    CASE WHEN t.name = 'numeric' THEN 10 WHEN t.category = 'N' THEN 2 END AS numeric_precision_radix,
    (CASE t.name WHEN 'int8' THEN 0 WHEN 'numeric' THEN (c.modifier - 4) % 65536 END)::int4 AS numeric_scale,
    CASE t.name WHEN 'date' THEN 0 WHEN 'timestamptz' THEN 6 END AS datetime_precision, NULL::varchar AS interval_type,
    NULL::name AS character_set_name, NULL::name AS collation_name, NULL::name AS domain_schema, NULL::name AS domain_name,
    current_catalog AS udt_catalog, 'pg_catalog'::name AS udt_schema, t.name::name AS udt_name, 'NO'::varchar AS is_identity,
    NULL::varchar AS identity_generation, 'NEVER'::varchar AS is_generated, NULL::varchar AS generation_expression,
    'NO'::varchar AS is_updatable
FROM facts.columns AS c JOIN facts.relations AS r ON r.id = c.relation JOIN facts.types AS t ON t.id = c.type
WHERE r.kind = 'r';

CREATE VIEW information_schema.table_constraints AS
SELECT current_catalog AS constraint_catalog, 'public'::name AS constraint_schema, k.name::name AS constraint_name,
    current_catalog AS table_catalog, 'public'::name AS table_schema, r.name::name AS table_name,
    (CASE k.kind WHEN 'p' THEN 'PRIMARY KEY' ELSE 'FOREIGN KEY' END)::varchar AS constraint_type, 'NO'::varchar AS is_deferrable,
    'NO'::varchar AS initially_deferred, (CASE k.kind WHEN 'p' THEN 'YES' ELSE 'NO' END)::varchar AS enforced
FROM facts.keys AS k JOIN facts.relations AS r ON r.id = k.relation;

CREATE VIEW information_schema.key_column_usage AS
SELECT current_catalog AS constraint_catalog, 'public'::name AS constraint_schema, k.name::name AS constraint_name,
    current_catalog AS table_catalog, 'public'::name AS table_schema, r.name::name AS table_name, c.name::name AS column_name,
    array_position(k.columns::int2[], c.number) AS ordinal_position,
    CASE k.kind WHEN 'f' THEN array_position(k.columns::int2[], c.number) END AS position_in_unique_constraint
FROM facts.keys AS k JOIN facts.relations AS r ON r.id = k.relation JOIN facts.columns AS c ON c.relation = k.relation
WHERE c.number = ANY (k.columns::int2[]);

CREATE VIEW information_schema.constraint_column_usage AS
SELECT current_catalog AS table_catalog, 'public'::name AS table_schema, r.name::name AS table_name, c.name::name AS column_name,
    current_catalog AS constraint_catalog, 'public'::name AS constraint_schema, k.conname AS constraint_name
FROM pg_constraint AS k
JOIN facts.relations AS r ON r.id = coalesce(nullif(k.confrelid, 0), k.conrelid) JOIN facts.columns AS c ON c.relation = r.id
WHERE c.number = ANY (coalesce(k.confkey, k.conkey));

CREATE VIEW information_schema.referential_constraints AS
SELECT current_catalog AS constraint_catalog, 'public'::name AS constraint_schema, k.name::name AS constraint_name,
    current_catalog AS unique_constraint_catalog, 'public'::name AS unique_constraint_schema, p.name::name AS unique_constraint_name,
    'NONE'::varchar AS match_option, 'NO ACTION'::varchar AS update_rule, 'NO ACTION'::varchar AS delete_rule
FROM facts.keys AS k LEFT JOIN facts.keys AS p ON p.relation = k.target AND p.kind = 'p'
WHERE k.kind = 'f';

CREATE VIEW information_schema.table_privileges AS
SELECT 'pg_database_owner'::name AS grantor, current_user AS grantee, table_catalog, table_schema, table_name,
    'SELECT'::varchar AS privilege_type, 'NO'::varchar AS is_grantable, 'NO'::varchar AS with_hierarchy
FROM information_schema.tables WHERE table_name NOT IN (SELECT name FROM facts.refused);
