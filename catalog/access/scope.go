package access

import "github.com/vintage-data/vintage/internal/fault"

// Scope limits a principal, whatever its roles and grants. The zero Scope is no limit.
type Scope string

// The scopes. A principal with any other can do nothing.
const (
	// ScopeRead can read what its user can, and changes nothing.
	ScopeRead Scope = "read"
	// ScopeDraft can also make, preview and discard its user's drafts and plans. It cannot save or promote them.
	ScopeDraft Scope = "draft"
)

// CheckScope returns catalog.ErrForbidden if p has a scope, and nil otherwise. Vintage refuses such a principal
// every change that its scope does not name, and a host can guard its own changes in the same way.
func (p Principal) CheckScope() error {
	switch p.Scope {
	case "":
		return nil
	case ScopeRead:
		return fault.Forbidden("this token can only read: use one with a wider scope")
	case ScopeDraft:
		return fault.Forbidden("this token can only read, and make drafts and plans: use one with no scope, or ask a person to do this")
	}
	return fault.Forbidden("%s is not a scope: use read, draft or none", fault.Quote(string(p.Scope)))
}

// reading is p in an operation on accounts that changes nothing.
func (p Principal) reading() Principal {
	if p.Scope == ScopeRead || p.Scope == ScopeDraft {
		p.Scope = ""
	}
	return p
}
