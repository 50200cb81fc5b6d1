// Package tabular reads and writes tables as files, for every package that imports or exports one.
//
// Reading never guesses silently: a value arrives whole, or the error names its line and column.
package tabular
