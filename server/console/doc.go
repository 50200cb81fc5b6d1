// Package console serves pages for people: the catalog, records, models, connections, datasets and
// accounts. A host that does not import it has none of it.
//
// The pages are Go templates with one stylesheet and one script, all embedded. They call the library
// as the viewer, and hold no rule of their own: a page hides what the viewer cannot use, but it is
// the library that checks access.
//
// A form posts to the page that shows it. When the library refuses, that page is drawn again with
// what was typed, and each fault beside its input. Each form takes effect once (once.go), an edit form
// merges what someone else has saved meanwhile (merge.go), and a file is kept until it is used
// (keptfile.go). Posts from other sites are refused, and the
// content security policy allows nothing inline.
package console
