// Package access says who is acting and what they have been granted. The catalog applies the rules.
//
// A host that has its own sign-in makes a [Principal] for each request, and may give the catalog a
// [Directory] of its users and groups. Any other can use the built-in [Accounts].
package access

import (
	"context"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Principal is whoever acts. The zero Principal can do nothing but read what is published.
type Principal struct {
	ID string `json:"id"`
	// Groups holds ids, not names.
	Groups []string `json:"groups,omitempty"`
	// Spaces are those that it is a member of, each written exactly as it was when it was created.
	Spaces []string `json:"spaces,omitempty"`
	// Reads lists the spaces of which it is a reader, written likewise. There it reads what a member would and
	// can ask for access, but defines and changes nothing. Being a member too lifts that.
	Reads []string `json:"reads,omitempty"`
	// Administers lists the spaces in which it manages everything, written likewise.
	Administers []string `json:"administers,omitempty"`
	// Admin makes it an administrator of the instance, and so of every space.
	Admin bool `json:"admin,omitempty"`
	// Scope is that of the token that it signed in with.
	Scope Scope `json:"scope,omitempty"`
}

// AdminOfInstance tells whether p manages spaces, connections and users. One that has a scope does not.
func (p Principal) AdminOfInstance() bool { return p.ID != "" && p.Admin && p.CheckScope() == nil }

// AdminOf tells whether p manages everything in the space. One that has a scope does not.
func (p Principal) AdminOf(space string) bool {
	return p.ID != "" && p.CheckScope() == nil && (p.Admin || listsSpace(p.Administers, space))
}

// MemberOf tells whether p lists the space, if only as a reader, by the naming rule. The catalog also
// requires that it be written as it was created, so that a-b and a_b are never one tenant.
func (p Principal) MemberOf(space string) bool {
	return p.ID != "" && (p.Admin || listsSpace(p.Spaces, space) || listsSpace(p.Reads, space) || listsSpace(p.Administers, space))
}

// WritesIn tells whether p can define and change things in the space: it is a member, and neither only
// a reader nor limited by a scope.
func (p Principal) WritesIn(space string) bool {
	return p.AdminOf(space) || p.ID != "" && p.CheckScope() == nil && listsSpace(p.Spaces, space)
}

func listsSpace(spaces []string, space string) bool {
	name := naming.Name(space)
	return slices.ContainsFunc(spaces, func(text string) bool { return naming.Name(text) == name || naming.Format1Name(text) == name })
}

// Level is how much may be done with a table or dataset. Each includes those before it.
type Level string

// The levels.
const (
	None   Level = ""
	Read   Level = "read"   // see it and read its rows
	Edit   Level = "edit"   // change its definition or rows, build it, release it
	Manage Level = "manage" // grant, restrict, move to the trash and delete
)

// Includes tells whether l allows all that other does.
func (l Level) Includes(other Level) bool {
	order := []Level{None, Read, Edit, Manage}
	return slices.Index(order, l) >= slices.Index(order, other)
}

// Grant gives a level to one user, one group, or every member of the space.
type Grant struct {
	User string `json:"user,omitempty"`
	// Group is taken by name or id, and shown by name.
	Group string `json:"group,omitempty"`
	Space bool   `json:"space,omitempty"`
	Level Level  `json:"level,omitempty"`
	// AllVersions also shares what a table's older versions took from private tables under other
	// definitions. It is given with a grant, and not shown.
	AllVersions bool `json:"all_versions,omitempty"`
}

// Group is a set of users. Its name can change, and its id cannot.
type Group struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Claim is what a sign-in provider calls it, once one has. It stays when the group is renamed.
	Claim string `json:"claim,omitempty"`
	// Revision moves with each change of the name or the claim, in the built-in [Accounts].
	Revision int `json:"revision,omitempty"`
}

// Directory knows the users and groups. Both methods wrap [ErrNotFound] for one that is unknown.
//
// If it also has ForgetSpace, as [Accounts] does, that is called when a space is deleted, so that a
// new space of the same name starts with no members.
type Directory interface {
	// Principal returns a user as they stand now. Scheduled runs act as their table's owner.
	Principal(ctx context.Context, id string) (Principal, error)
	// Group finds a group by id, or else by name.
	Group(ctx context.Context, idOrName string) (Group, error)
}

// ErrNotFound is the catalog's error of the same name.
var ErrNotFound = fault.ErrNotFound
