// Package naming holds the one rule by which text becomes a name, and by which a reference finds a
// name again. It also makes ids, and checks that text can be stored unchanged.
//
// [Name] only makes a name for something new. Different texts can give the same name, and a stored name
// never changes, so what exists is looked up with [Find], or with [FindDeclared] when it is being saved again.
package naming
