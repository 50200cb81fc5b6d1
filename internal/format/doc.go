// Package format has no code of its own. The packages under it read and write files, and know nothing
// of the catalog:
//
//   - tabular is files of rows: CSV, JSON, Parquet and Excel.
//   - arrowstream writes rows as an Arrow stream.
//   - charset turns bytes into text.
//   - datapackage is a release as a Frictionless Data Package.
//   - backupfile is the one file that a backup is.
//   - bulk is what readers and drivers agree on to move many rows quickly.
//   - jsonomit leaves withheld fields out of JSON.
package format
