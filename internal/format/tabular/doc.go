// Package tabular reads and writes tables as files, for every package that imports or exports one.
//
// A [File] holds one table or, as a workbook or a zip, several. [File.Table] reads one of them from
// end to end to find its layout and types, and its rows are then a second pass. So a late row
// cannot be misread, and memory does not grow with the number of rows.
//
// Reading makes no guess that can change a value. What it did unasked is listed in [Table.Guesses];
// what the file does not settle is an error that names the option; and a value arrives whole, or the
// error names its line and column. A table that shows signs of totals or notes is read again to find them.
//
// [ReadExactCSV] and [ReadExactParquet] guess nothing: they undo [Write] and [WriteParquet].
package tabular
