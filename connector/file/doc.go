// Package file imports files as tables: CSV and TSV, xlsx, Parquet, JSON and JSON Lines, plain,
// gzipped or in a zip. [Import] takes one from a reader, and [Kind] syncs those in a folder.
//
// Types are inferred from the whole file, so a late row cannot be misread: 0.99 is a decimal, and
// 0171 stays text. What was guessed is in the run's warnings. A file that is ambiguous, or cannot be
// read whole, fails with its line and the option that would settle it, and changes nothing.
package file
