package catalogtype

import (
	"time"

	"github.com/vintage-data/vintage/catalog/access"
)

// Kind is a kind of resource that has an owner and grants. Package release adds that of a dataset.
type Kind string

// KindTable is the kind that a table is.
const KindTable Kind = "table"

// Sharing is who has access to a table or dataset.
type Sharing struct {
	Owner      string         `json:"owner"`
	Grants     []access.Grant `json:"grants"`
	Restricted bool           `json:"restricted"`
	// Cleared lists the tables that a clearance frees from this table's restriction.
	Cleared []string `json:"cleared,omitempty"`
	// Unshared says why a table stopped being shared with its space, until it is shared again.
	Unshared *Unsharing `json:"unshared,omitempty"`
	// Uncovered are those of the grants by name whose holders get no new rows until they are granted
	// again, since the table has come to read a private one, or whoever granted it can no longer read one.
	Uncovered []access.Grant `json:"uncovered,omitempty"`
	// ReleaseReaders were given, through a dataset, only versions that its releases pin. Revoking one of
	// them here ends that too.
	ReleaseReaders []access.Grant `json:"release_readers,omitempty"`
}

// Revoked is what followed from taking a grant away.
type Revoked struct {
	// Unshared names the other tables that stopped being shared with the space.
	Unshared []string `json:"unshared,omitempty"`
}

// Unsharing says why a table stopped being shared with its space.
type Unsharing struct {
	// Source is the private table that it is built from. It is empty if the caller cannot see that table.
	Source string `json:"source,omitempty"`
	// Actor made the change that led to it, and is empty for an upgrade.
	Actor string    `json:"actor,omitempty"`
	At    time.Time `json:"at"`
}

// RequestState is what has become of a request for access.
type RequestState string

// The states.
const (
	Waiting  RequestState = "waiting"
	Approved RequestState = "approved"
	Declined RequestState = "declined"
)

// AccessRequest is someone asking for a grant.
type AccessRequest struct {
	ID        string       `json:"id"`
	Space     string       `json:"space"`
	Kind      Kind         `json:"kind"`
	Name      string       `json:"name"`
	Requester string       `json:"requester"`
	Level     access.Level `json:"level"`
	Reason    string       `json:"reason,omitempty"`
	State     RequestState `json:"state"`
	Decider   string       `json:"decider,omitempty"`
	CreatedAt time.Time    `json:"created_at"`
	DecidedAt time.Time    `json:"decided_at,omitzero"`
	// Needs says what else the requester needs before an approved request gives them the rows, and is empty
	// once it does. It is left out of lists.
	Needs string `json:"needs,omitempty"`
}

// AuditEntry is one change to access, a definition, a release or what is stored. It is written in
// the change's own transaction, and never altered or removed.
type AuditEntry struct {
	ID    string `json:"id"`
	Space string `json:"space,omitempty"`
	Actor string `json:"actor"`
	// Action is a kind and a verb, such as table.save or dataset.grant.
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail,omitempty"`
	At      time.Time `json:"at"`
}
