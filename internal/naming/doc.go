// Package naming holds the one rule by which text becomes a name. It also makes ids, and checks that
// text can be stored unchanged.
package naming
