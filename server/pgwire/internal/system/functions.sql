-- A call is replaced by the function's body. A parameter of type anyelement takes any value as it is.

CREATE FUNCTION version() RETURNS text RETURN 'PostgreSQL ' || current_setting('server_version');
CREATE FUNCTION "current_schema"() RETURNS name RETURN current_schema;
CREATE FUNCTION pg_encoding_to_char(int4) RETURNS name RETURN 'UTF8';
CREATE FUNCTION pg_client_encoding() RETURNS name RETURN 'UTF8';
CREATE FUNCTION getdatabaseencoding() RETURNS name RETURN 'UTF8';
CREATE FUNCTION pg_is_in_recovery() RETURNS bool RETURN false;
CREATE FUNCTION pg_my_temp_schema() RETURNS oid RETURN 0;
CREATE FUNCTION pg_is_other_temp_schema(oid) RETURNS bool RETURN false;
CREATE FUNCTION quote_ident(text) RETURNS text
    RETURN CASE WHEN $1 ~ '^[a-z_][a-z0-9_]*$' THEN $1 ELSE '"' || replace($1, '"', '""') || '"' END;

-- Casts between names and OIDs.
CREATE FUNCTION _unqualified(text) RETURNS text
    RETURN CASE WHEN $1 LIKE '%"' THEN regexp_replace($1, '^.*"(.*)"$', '\1') ELSE lower(regexp_replace($1, '^.*\.', '')) END;
CREATE FUNCTION _qualifier(text) RETURNS text RETURN lower(regexp_replace($1, '^(?:.*\.)?"?([^".]*)"?\.[^.]*$|^[^.]*$', '\1'));
CREATE FUNCTION to_regclass(text) RETURNS regclass RETURN (
    SELECT min(r.id) FROM facts.relations AS r
    WHERE r.name = _unqualified($1) AND CASE _qualifier($1) WHEN '' THEN r.visible
        WHEN 'pg_catalog' THEN r.namespace = 11 WHEN 'public' THEN r.namespace = 2200 WHEN 'information_schema' THEN r.namespace = 13000 END);
CREATE FUNCTION to_regtype(text) RETURNS regtype RETURN (SELECT min(id) FROM facts.types WHERE _unqualified($1) IN (name, title));
CREATE FUNCTION to_regnamespace(text) RETURNS regnamespace RETURN (SELECT oid FROM pg_namespace WHERE nspname = _unqualified($1));
CREATE FUNCTION _regclass_name(oid) RETURNS text RETURN coalesce((SELECT quote_ident(name) FROM facts.relations WHERE id = $1), $1::text);
CREATE FUNCTION _regtype_name(oid) RETURNS text RETURN coalesce((SELECT title FROM facts.types WHERE id = $1), $1::text);
CREATE FUNCTION _regnamespace_name(oid) RETURNS text RETURN (SELECT nspname FROM pg_namespace WHERE oid = $1);

CREATE FUNCTION format_type(oid, int4) RETURNS text RETURN (SELECT title FROM facts.types WHERE id = $1)
    || CASE WHEN $1 = 1700 AND $2 >= 4 THEN '(' || ($2 - 4) / 65536 || ',' || ($2 - 4) % 65536 || ')' ELSE '' END;
CREATE FUNCTION pg_get_userbyid(oid) RETURNS name RETURN (SELECT name FROM facts.roles WHERE id = $1);
CREATE FUNCTION col_description(oid, int4) RETURNS text RETURN (SELECT description FROM facts.columns WHERE relation = $1 AND number = $2);
CREATE FUNCTION obj_description(oid, name = 'pg_class') RETURNS text
    RETURN (SELECT description FROM facts.relations WHERE id = $1 AND $2 = 'pg_class');
CREATE FUNCTION pg_get_constraintdef(oid, bool = false) RETURNS text RETURN (SELECT definition FROM facts.keys WHERE id = $1);
CREATE FUNCTION pg_get_indexdef(oid, int4 = 0, bool = false) RETURNS text RETURN CASE $2
    WHEN 0 THEN (
        SELECT 'CREATE UNIQUE INDEX ' || quote_ident(k.name) || ' ON public.' || quote_ident(r.name)
            || replace(k.definition, 'PRIMARY KEY', ' USING btree')
        FROM facts.keys AS k JOIN facts.relations AS r ON r.id = k.relation WHERE k.index = $1 AND k.kind = 'p')
    ELSE (SELECT quote_ident(name) FROM facts.columns WHERE relation = $1 AND number = $2) END;
CREATE FUNCTION pg_table_is_visible(oid) RETURNS bool RETURN $1 IN (SELECT id FROM facts.relations WHERE visible);
CREATE FUNCTION pg_type_is_visible(oid) RETURNS bool RETURN true;
CREATE FUNCTION pg_function_is_visible(oid) RETURNS bool RETURN true;
CREATE FUNCTION pg_collation_is_visible(oid) RETURNS bool RETURN true;
CREATE FUNCTION pg_partition_ancestors(regclass) RETURNS regclass RETURN $1;
CREATE FUNCTION pg_relation_is_publishable(regclass) RETURNS bool RETURN false;

-- Nothing can be changed. A session knows only its own user's access, so the answer for another is NULL.
CREATE FUNCTION _reads(text) RETURNS bool RETURN $1 ~* '(select|usage|connect) *(,|$)';
CREATE FUNCTION _for(anyelement, bool) RETURNS bool
    RETURN CASE WHEN EXISTS (SELECT FROM facts.roles WHERE name = current_user AND $1::text IN (name, id::text)) THEN $2 END;
CREATE FUNCTION has_table_privilege(anyelement, text) RETURNS bool
    RETURN $1::regclass::int8 IN (SELECT id FROM facts.relations EXCEPT SELECT id FROM facts.refused) AND _reads($2);
CREATE FUNCTION has_table_privilege(anyelement, anyelement, text) RETURNS bool RETURN _for($1, has_table_privilege($2, $3));
CREATE FUNCTION has_any_column_privilege(anyelement, text) RETURNS bool RETURN has_table_privilege($1, $2);
CREATE FUNCTION has_any_column_privilege(anyelement, anyelement, text) RETURNS bool RETURN has_table_privilege($1, $2, $3);
CREATE FUNCTION has_column_privilege(anyelement, anyelement, text) RETURNS bool RETURN has_table_privilege($1, $3);
CREATE FUNCTION has_schema_privilege(anyelement, text) RETURNS bool RETURN $1::regnamespace IS NOT NULL AND _reads($2);
CREATE FUNCTION has_schema_privilege(anyelement, anyelement, text) RETURNS bool RETURN _for($1, has_schema_privilege($2, $3));
CREATE FUNCTION has_database_privilege(anyelement, text) RETURNS bool
    RETURN EXISTS (SELECT FROM facts.databases WHERE $1::text IN (name, id::text)) AND _reads($2);
CREATE FUNCTION has_database_privilege(anyelement, anyelement, text) RETURNS bool RETURN _for($1, has_database_privilege($2, $3));
CREATE FUNCTION pg_has_role(anyelement, text) RETURNS bool RETURN false;

-- These describe what Vintage has none of, or does not measure.
CREATE FUNCTION pg_get_expr(text, oid, bool = false) RETURNS text RETURN $1;
CREATE FUNCTION shobj_description(oid, name) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_serial_sequence(text, text) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_viewdef(anyelement, anyelement = false) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_triggerdef(oid, bool = false) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_ruledef(oid, bool = false) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_partkeydef(oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_statisticsobjdef_columns(oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_function_result(oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_get_function_arguments(oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_tablespace_location(oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_table_size(regclass) RETURNS int8 RETURN NULL;
CREATE FUNCTION pg_relation_size(regclass) RETURNS int8 RETURN NULL;
CREATE FUNCTION pg_total_relation_size(regclass) RETURNS int8 RETURN NULL;
CREATE FUNCTION pg_indexes_size(regclass) RETURNS int8 RETURN NULL;
CREATE FUNCTION pg_database_size(anyelement) RETURNS int8 RETURN NULL;
CREATE FUNCTION pg_size_pretty(numeric) RETURNS text RETURN $1 || ' bytes';
