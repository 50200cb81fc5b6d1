-- What Vintage has none of. Clients look for each of these when they describe a table.

CREATE TABLE pg_attrdef (oid oid, adrelid oid, adnum int2, adbin text);
CREATE TABLE pg_auth_members (roleid oid, member oid, grantor oid, admin_option bool);
CREATE TABLE pg_depend (classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4, deptype "char");
CREATE TABLE pg_enum (oid oid, enumtypid oid, enumsortorder float4, enumlabel name);
CREATE TABLE pg_extension (oid oid, extname name, extowner oid, extnamespace oid, extrelocatable bool, extversion text);
CREATE TABLE pg_foreign_server (oid oid, srvname name, srvowner oid, srvfdw oid, srvoptions text[]);
CREATE TABLE pg_foreign_table (ftrelid oid, ftserver oid, ftoptions text[]);
CREATE TABLE pg_inherits (inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool);
CREATE TABLE pg_language (oid oid, lanname name);
CREATE TABLE pg_matviews (schemaname name, matviewname name, matviewowner name, tablespace name, hasindexes bool, ispopulated bool,
    definition text);
CREATE TABLE pg_opclass (oid oid, opcmethod oid, opcname name, opcnamespace oid, opcintype oid, opcdefault bool);
CREATE TABLE pg_partitioned_table (partrelid oid, partstrat "char", partnatts int2, partattrs int2vector);
CREATE TABLE pg_policy (oid oid, polname name, polrelid oid, polcmd "char", polpermissive bool, polroles oid[], polqual text,
    polwithcheck text);
CREATE TABLE pg_proc (oid oid, proname name, pronamespace oid, proowner oid, prolang oid, prokind "char", prosecdef bool, proisstrict bool,
    proretset bool, provolatile "char", proparallel "char", pronargs int2, prorettype oid, proargtypes oid[], proallargtypes oid[],
    proargmodes "char"[], proargnames text[], prosrc text, proacl text[]);
CREATE TABLE pg_publication (oid oid, pubname name, pubowner oid, puballtables bool);
CREATE TABLE pg_publication_namespace (oid oid, pnpubid oid, pnnspid oid);
CREATE TABLE pg_publication_rel (oid oid, prpubid oid, prrelid oid, prqual text, prattrs int2vector);
CREATE TABLE pg_range (rngtypid oid, rngsubtype oid, rngmultitypid oid);
CREATE TABLE pg_rewrite (oid oid, rulename name, ev_class oid, ev_type "char", ev_enabled "char", is_instead bool);
CREATE TABLE pg_sequence (seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8, seqcache int8,
    seqcycle bool);
CREATE TABLE pg_shdescription (objoid oid, classoid oid, description text);
CREATE TABLE pg_statistic_ext (oid oid, stxrelid oid, stxname name, stxnamespace oid, stxowner oid, stxstattarget int4, stxkeys int2vector,
    stxkind "char"[]);
CREATE TABLE pg_trigger (oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2, tgenabled "char", tgisinternal bool,
    tgconstrrelid oid, tgconstraint oid, tgdeferrable bool, tginitdeferred bool, tgnargs int2, tgargs bytea);
CREATE TABLE pg_views (schemaname name, viewname name, viewowner name, definition text);

CREATE TABLE information_schema.routines (specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name, routine_type varchar, data_type varchar, routine_definition varchar);
CREATE TABLE information_schema.sequences (sequence_catalog name, sequence_schema name, sequence_name name, data_type varchar);
CREATE TABLE information_schema.views (table_catalog name, table_schema name, table_name name, view_definition varchar,
    check_option varchar, is_updatable varchar);
