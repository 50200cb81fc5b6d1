// Package apply has no code of its own. The packages under it are what package catalog/apply shares with
// the packages that add a section to definition files:
//
//   - section is what such a package implements, and the steps that all sections have in common.
//   - merge compares a file's entry with what is stored, and with what was last applied.
//   - fileset holds the data files that come with a project.
package apply
