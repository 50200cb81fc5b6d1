package meta

// There are no foreign keys, since SQLite enforces them only if the host's connection asks.
var migrations = []string{`
CREATE TABLE vintage_catalog (id TEXT PRIMARY KEY, key_check TEXT NOT NULL);

CREATE TABLE vintage_spaces (
	name TEXT PRIMARY KEY,
	label TEXT NOT NULL,
	created_at BIGINT NOT NULL);

CREATE TABLE vintage_tables (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	name TEXT NOT NULL,
	label TEXT NOT NULL,
	description TEXT NOT NULL,
	keywords TEXT,
	search TEXT NOT NULL,
	origin TEXT NOT NULL,
	owner TEXT NOT NULL,
	state TEXT NOT NULL,
	enabled BOOLEAN NOT NULL,
	restricted BOOLEAN NOT NULL,
	revision BIGINT NOT NULL,
	shape TEXT NOT NULL,
	broken TEXT NOT NULL,
	columns TEXT,
	key_columns TEXT,
	object TEXT NOT NULL,
	schedule TEXT NOT NULL,
	due_at BIGINT NOT NULL,
	retention BIGINT NOT NULL,
	version BIGINT NOT NULL,
	last_version BIGINT NOT NULL,
	row_count BIGINT NOT NULL,
	basis TEXT,
	as_of BIGINT NOT NULL,
	run_id TEXT NOT NULL,
	term BIGINT NOT NULL,
	created_at BIGINT NOT NULL,
	updated_at BIGINT NOT NULL);
CREATE UNIQUE INDEX vintage_tables_name ON vintage_tables (space, name) WHERE state <> 'deleted';
CREATE UNIQUE INDEX vintage_tables_object ON vintage_tables (object) WHERE object <> '';
CREATE INDEX vintage_tables_search ON vintage_tables (space, state, name, search /* SQLite only */);
CREATE INDEX vintage_tables_restricted ON vintage_tables (space) WHERE restricted;
CREATE INDEX vintage_tables_due ON vintage_tables (due_at) WHERE due_at > 0;

CREATE TABLE vintage_revisions (
	table_id TEXT NOT NULL,
	number BIGINT NOT NULL,
	definition TEXT NOT NULL,
	inputs TEXT,
	author TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	PRIMARY KEY (table_id, number));

CREATE TABLE vintage_inputs (
	table_id TEXT NOT NULL,
	input_id TEXT NOT NULL,
	PRIMARY KEY (table_id, input_id));
CREATE INDEX vintage_inputs_input ON vintage_inputs (input_id, table_id);

CREATE TABLE vintage_versions (
	table_id TEXT NOT NULL,
	number BIGINT NOT NULL,
	state TEXT NOT NULL,
	columns TEXT NOT NULL,
	key_columns TEXT,
	row_count BIGINT NOT NULL,
	segments TEXT,
	position BIGINT NOT NULL,
	revision BIGINT NOT NULL,
	run_id TEXT NOT NULL,
	inputs TEXT,
	provenance TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	superseded_at BIGINT NOT NULL,
	PRIMARY KEY (table_id, number));
CREATE INDEX vintage_versions_superseded ON vintage_versions (table_id) WHERE superseded_at > 0 AND state = 'kept';

CREATE TABLE vintage_segments (
	name TEXT PRIMARY KEY,
	owner TEXT NOT NULL,
	space TEXT NOT NULL);
CREATE INDEX vintage_segments_owner ON vintage_segments (owner);

CREATE TABLE vintage_runs (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	table_id TEXT NOT NULL,
	table_name TEXT NOT NULL,
	state TEXT NOT NULL,
	cause TEXT NOT NULL,
	actor TEXT NOT NULL,
	forced BOOLEAN NOT NULL,
	follows TEXT,
	lease_id TEXT NOT NULL,
	revision BIGINT NOT NULL,
	inputs TEXT,
	provenance TEXT,
	version BIGINT NOT NULL,
	changed BOOLEAN NOT NULL,
	row_count BIGINT NOT NULL,
	warnings TEXT,
	error TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	started_at BIGINT NOT NULL,
	ended_at BIGINT NOT NULL);
CREATE INDEX vintage_runs_table ON vintage_runs (table_id, id);
CREATE INDEX vintage_runs_space ON vintage_runs (space, id);
CREATE INDEX vintage_runs_open ON vintage_runs (state, id) WHERE ended_at = 0;

CREATE TABLE vintage_leases (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	session TEXT NOT NULL,
	run_id TEXT NOT NULL,
	expires_at BIGINT NOT NULL);

CREATE TABLE vintage_holds (
	lease_id TEXT NOT NULL,
	table_id TEXT NOT NULL,
	version BIGINT NOT NULL,
	PRIMARY KEY (lease_id, table_id, version));

CREATE TABLE vintage_pins (
	holder TEXT NOT NULL,
	table_id TEXT NOT NULL,
	version BIGINT NOT NULL,
	name TEXT NOT NULL,
	PRIMARY KEY (holder, table_id));
CREATE INDEX vintage_pins_version ON vintage_pins (table_id, version);

CREATE TABLE vintage_resources (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	kind TEXT NOT NULL,
	name TEXT NOT NULL,
	owner TEXT NOT NULL,
	restricted BOOLEAN NOT NULL,
	UNIQUE (space, kind, name));

CREATE TABLE vintage_grants (
	object_id TEXT NOT NULL,
	subject TEXT NOT NULL,
	level TEXT NOT NULL,
	PRIMARY KEY (object_id, subject));

CREATE TABLE vintage_clearances (
	restricted_id TEXT NOT NULL,
	table_id TEXT NOT NULL,
	space TEXT NOT NULL,
	path TEXT NOT NULL,
	author TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	PRIMARY KEY (restricted_id, table_id));

CREATE TABLE vintage_requests (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	object_id TEXT NOT NULL,
	kind TEXT NOT NULL,
	name TEXT NOT NULL,
	requester TEXT NOT NULL,
	level TEXT NOT NULL,
	reason TEXT NOT NULL,
	state TEXT NOT NULL,
	decider TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	decided_at BIGINT NOT NULL);
CREATE INDEX vintage_requests_space ON vintage_requests (space, id);

CREATE TABLE vintage_consumers (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	name TEXT NOT NULL,
	label TEXT NOT NULL,
	url TEXT NOT NULL,
	owner TEXT NOT NULL,
	UNIQUE (space, name));

CREATE TABLE vintage_references (
	holder TEXT NOT NULL,
	table_id TEXT NOT NULL,
	kind TEXT NOT NULL,
	name TEXT NOT NULL,
	owner TEXT NOT NULL,
	columns TEXT,
	PRIMARY KEY (holder, table_id));
CREATE INDEX vintage_references_table ON vintage_references (table_id);

CREATE TABLE vintage_drafts (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	origin TEXT NOT NULL,
	name TEXT NOT NULL,
	owner TEXT NOT NULL,
	definition TEXT NOT NULL,
	base BIGINT NOT NULL,
	preview TEXT,
	created_at BIGINT NOT NULL,
	updated_at BIGINT NOT NULL);
CREATE INDEX vintage_drafts_owner ON vintage_drafts (space, owner, id)`, `
CREATE TABLE vintage_upgrades (name TEXT PRIMARY KEY);
INSERT INTO vintage_upgrades VALUES ('privacy'), ('written names'), ('references');

CREATE TABLE vintage_rotations (
	number BIGINT PRIMARY KEY,
	former_digests TEXT NOT NULL,
	retired_secrets TEXT NOT NULL,
	finished BOOLEAN NOT NULL);

CREATE TABLE vintage_covers (
	table_id TEXT NOT NULL,
	subject TEXT NOT NULL,
	reader_id TEXT NOT NULL,
	source_id TEXT NOT NULL,
	revision BIGINT NOT NULL,
	granter_id TEXT NOT NULL,
	granted_as TEXT NOT NULL,
	edited_as TEXT NOT NULL,
	PRIMARY KEY (table_id, subject, reader_id, source_id, revision, granter_id));
CREATE INDEX vintage_covers_source ON vintage_covers (source_id);
CREATE INDEX vintage_covers_reader ON vintage_covers (reader_id);

CREATE TABLE vintage_steerings (
	table_id TEXT NOT NULL,
	user_id TEXT NOT NULL,
	guard TEXT NOT NULL,
	after_version BIGINT NOT NULL,
	settled BOOLEAN NOT NULL,
	settled_version BIGINT NOT NULL,
	PRIMARY KEY (table_id, user_id, guard));

CREATE TABLE vintage_unsharings (
	table_id TEXT PRIMARY KEY,
	source_id TEXT NOT NULL,
	actor TEXT NOT NULL,
	created_at BIGINT NOT NULL);

CREATE TABLE vintage_imports (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	position BIGINT NOT NULL,
	actor TEXT NOT NULL,
	listed BOOLEAN NOT NULL,
	targets TEXT,
	kind TEXT NOT NULL,
	options TEXT NOT NULL,
	spool_key TEXT NOT NULL,
	chunks BIGINT NOT NULL,
	lease_id TEXT NOT NULL,
	begun BOOLEAN NOT NULL,
	interruptions BIGINT NOT NULL);
CREATE TABLE vintage_plans (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	author TEXT NOT NULL,
	state TEXT NOT NULL,
	detail TEXT NOT NULL,
	promoter TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	promoted_at BIGINT NOT NULL,
	expires_at BIGINT NOT NULL);
CREATE INDEX vintage_plans_author ON vintage_plans (space, author, id);
CREATE TABLE vintage_plan_tables (
	plan_id TEXT NOT NULL,
	table_id TEXT NOT NULL,
	new_name TEXT NOT NULL,
	fingerprint TEXT NOT NULL,
	sources TEXT,
	detail TEXT NOT NULL,
	PRIMARY KEY (plan_id, table_id));
CREATE INDEX vintage_plan_tables_fingerprint ON vintage_plan_tables (fingerprint);
CREATE TABLE vintage_plan_segments (
	plan_id TEXT NOT NULL,
	name TEXT NOT NULL,
	PRIMARY KEY (plan_id, name));
CREATE TABLE vintage_spool (
	import_id TEXT NOT NULL,
	number BIGINT NOT NULL,
	data BLOB NOT NULL,
	PRIMARY KEY (import_id, number));
ALTER TABLE vintage_runs ADD COLUMN import_id TEXT NOT NULL DEFAULT '';
/* An import of format 1 saved no file, so it fails when its lease ends. */
INSERT INTO vintage_imports SELECT id, space, 0, '{}', false, NULL, '', '', '', 0, id, false, 0 FROM vintage_leases WHERE run_id = '*';
UPDATE vintage_runs SET import_id = lease_id, lease_id = '' WHERE ended_at = 0 AND lease_id IN (SELECT id FROM vintage_imports);

CREATE TABLE vintage_forms (
	id TEXT PRIMARY KEY,
	owner TEXT NOT NULL,
	wanted_at BIGINT NOT NULL,
	renewed_at BIGINT NOT NULL,
	ended_at BIGINT NOT NULL,
	final BOOLEAN NOT NULL,
	reply BLOB,
	page BLOB);
CREATE INDEX vintage_forms_owner ON vintage_forms (owner, wanted_at);
CREATE TABLE vintage_form_files (
	id TEXT NOT NULL,
	number BIGINT NOT NULL,
	owner TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	data BLOB NOT NULL,
	PRIMARY KEY (id, number));

CREATE TABLE vintage_alerts (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	name TEXT NOT NULL,
	sealed TEXT NOT NULL,
	paused BOOLEAN NOT NULL,
	updated_at BIGINT NOT NULL,
	UNIQUE (space, name));
CREATE TABLE vintage_alert_states (
	table_id TEXT NOT NULL,
	alert_id TEXT NOT NULL,
	state TEXT NOT NULL,
	outage TEXT NOT NULL,
	since BIGINT NOT NULL,
	untold BOOLEAN NOT NULL,
	PRIMARY KEY (table_id, alert_id));
ALTER TABLE vintage_runs ADD COLUMN outage TEXT NOT NULL DEFAULT '';
ALTER TABLE vintage_runs ADD COLUMN refused BOOLEAN NOT NULL DEFAULT false;
CREATE INDEX vintage_runs_outage ON vintage_runs (space, outage, ended_at) WHERE outage <> '';
CREATE TABLE vintage_alert_messages (
	id TEXT PRIMARY KEY,
	alert_id TEXT NOT NULL,
	subject TEXT NOT NULL,
	position BIGINT NOT NULL,
	body TEXT NOT NULL,
	attempts BIGINT NOT NULL,
	error TEXT NOT NULL,
	claimed BOOLEAN NOT NULL,
	created_at BIGINT NOT NULL,
	due_at BIGINT NOT NULL,
	UNIQUE (alert_id, position));
CREATE INDEX vintage_alert_messages_subject ON vintage_alert_messages (alert_id, subject, position);
ALTER TABLE vintage_tables ADD COLUMN alerted BOOLEAN NOT NULL DEFAULT false;
CREATE INDEX vintage_tables_alerted ON vintage_tables (id) WHERE alerted;
CREATE TABLE vintage_damage (table_id TEXT PRIMARY KEY, version BIGINT NOT NULL);
CREATE INDEX vintage_runs_last ON vintage_runs (table_id, ended_at, id) WHERE state IN ('succeeded', 'failed', 'skipped');

ALTER TABLE vintage_revisions ADD COLUMN refers TEXT;
ALTER TABLE vintage_drafts ADD COLUMN revision BIGINT NOT NULL DEFAULT 1;
ALTER TABLE vintage_consumers ADD COLUMN revision BIGINT NOT NULL DEFAULT 1;

ALTER TABLE vintage_grants ADD COLUMN via TEXT;

CREATE TABLE vintage_pin_grants (
	table_id TEXT NOT NULL,
	version BIGINT NOT NULL,
	subject TEXT NOT NULL,
	resource_id TEXT NOT NULL,
	shared_sources TEXT,
	PRIMARY KEY (table_id, version, subject, resource_id));

ALTER TABLE vintage_tables ADD COLUMN rows_revision BIGINT NOT NULL DEFAULT 0;
UPDATE vintage_tables SET rows_revision = revision;
ALTER TABLE vintage_pins ADD COLUMN descriptions TEXT;

ALTER TABLE vintage_spaces ADD COLUMN join_by_name BOOLEAN NOT NULL DEFAULT true;

ALTER TABLE vintage_tables ADD COLUMN written TEXT NOT NULL DEFAULT '';
ALTER TABLE vintage_tables ADD COLUMN former_columns TEXT;
ALTER TABLE vintage_tables ADD COLUMN fresh_within BIGINT NOT NULL DEFAULT 0;
CREATE INDEX vintage_tables_label ON vintage_tables (space, label) WHERE label <> '';
ALTER TABLE vintage_resources ADD COLUMN written TEXT NOT NULL DEFAULT '';

CREATE TABLE vintage_segment_holds (
	table_id TEXT NOT NULL,
	name TEXT NOT NULL,
	lease_id TEXT NOT NULL,
	PRIMARY KEY (table_id, name, lease_id));
ALTER TABLE vintage_versions ADD COLUMN kept_out TEXT;
ALTER TABLE vintage_runs ADD COLUMN kept_out BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE vintage_runs ADD COLUMN snapshot_id TEXT NOT NULL DEFAULT '';
ALTER TABLE vintage_tables ADD COLUMN erased_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE vintage_runs ADD COLUMN incremental BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE vintage_runs ADD COLUMN whole_because TEXT NOT NULL DEFAULT '';

ALTER TABLE vintage_versions ADD COLUMN facts TEXT NOT NULL DEFAULT '{}';
ALTER TABLE vintage_runs ADD COLUMN unshared TEXT;
CREATE INDEX vintage_runs_version ON vintage_runs (table_id, version, id) WHERE state = 'succeeded';
ALTER TABLE vintage_leases ADD COLUMN run_lock TEXT NOT NULL DEFAULT '';
UPDATE vintage_leases SET run_lock = coalesce((SELECT id FROM vintage_tables WHERE run_id = vintage_leases.run_id), '') WHERE run_id <> '';
CREATE UNIQUE INDEX vintage_leases_run_lock ON vintage_leases (run_lock) WHERE run_lock <> '';
ALTER TABLE vintage_leases ADD COLUMN reads TEXT NOT NULL DEFAULT '';
ALTER TABLE vintage_tables DROP COLUMN run_id;
ALTER TABLE vintage_tables DROP COLUMN term`,
}
