package authz

import (
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
)

// A principal that has a scope, or is only a reader of a space, is refused by every check in this package.
// An operation that is open to one says so where it begins, by passing on the result of a function below.
// So an operation that says nothing is closed to them. The result must not be stored as a run's actor.

// Reading is who in an operation that changes nothing.
func Reading(who access.Principal) access.Principal {
	if who.Scope == access.ScopeRead {
		who.Scope = ""
	}
	return AsMember(Drafting(who))
}

// Drafting is who in an operation that tries unsaved definitions, and changes only their drafts and plans.
func Drafting(who access.Principal) access.Principal {
	if who.Scope == access.ScopeDraft {
		who.Scope = ""
	}
	return who
}

// AsMember is who in an operation that a space's readers may do too. It keeps the scope.
func AsMember(who access.Principal) access.Principal {
	if len(who.Reads) > 0 {
		who.Spaces, who.Reads = slices.Concat(who.Spaces, who.Reads), nil
	}
	return who
}

// Usable is as much of a level as who can use. A reader, or a token with a scope, changes nothing whatever it is granted.
func Usable(who access.Principal, space string, level access.Level) access.Level {
	if level != access.None && !who.WritesIn(space) {
		return access.Read
	}
	return level
}
