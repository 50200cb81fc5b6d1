package release

var migrations = []string{`
CREATE TABLE vintage_datasets (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	metadata TEXT NOT NULL,
	members TEXT,
	latest BIGINT NOT NULL,
	created_at BIGINT NOT NULL,
	updated_at BIGINT NOT NULL);
CREATE TABLE vintage_releases (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	dataset_id TEXT NOT NULL,
	dataset TEXT NOT NULL,
	number BIGINT NOT NULL,
	label TEXT NOT NULL,
	metadata TEXT NOT NULL,
	warnings TEXT,
	digested BOOLEAN NOT NULL,
	author TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	UNIQUE (dataset_id, number));
CREATE UNIQUE INDEX vintage_releases_label ON vintage_releases (dataset_id, label) WHERE label <> '';
CREATE INDEX vintage_releases_undigested ON vintage_releases (id) WHERE NOT digested;
CREATE TABLE vintage_digests (
	table_id TEXT NOT NULL,
	version BIGINT NOT NULL,
	space TEXT NOT NULL,
	digest TEXT NOT NULL,
	parquet_hash TEXT NOT NULL DEFAULT '',
	PRIMARY KEY (table_id, version));
CREATE TABLE vintage_publications (
	id TEXT PRIMARY KEY,
	space TEXT NOT NULL,
	dataset TEXT NOT NULL,
	version TEXT NOT NULL,
	metadata TEXT NOT NULL,
	released_at BIGINT NOT NULL,
	published_at BIGINT NOT NULL,
	withdrawn_at BIGINT NOT NULL,
	notice TEXT NOT NULL)`, `
ALTER TABLE vintage_datasets ADD COLUMN revision BIGINT NOT NULL DEFAULT 1;
ALTER TABLE vintage_datasets ADD COLUMN private BOOLEAN NOT NULL DEFAULT false;

ALTER TABLE vintage_publications ADD COLUMN search TEXT NOT NULL DEFAULT '';
CREATE INDEX vintage_publications_dataset ON vintage_publications (space, dataset, id) WHERE withdrawn_at = 0;

INSERT INTO vintage_upgrades VALUES ('written names of datasets');
INSERT INTO vintage_upgrades VALUES ('words of publications');

CREATE TABLE vintage_deleted_datasets (
	space TEXT NOT NULL,
	name TEXT NOT NULL,
	revision BIGINT NOT NULL,
	PRIMARY KEY (space, name, revision))`,
}
