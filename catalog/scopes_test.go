package catalog_test

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog/access"
)

// Every operation that is not listed here must refuse a token that has a scope, and a reader of the space.
var (
	reading = strings.Fields(`Spaces Damage Status Alerts Audit InstanceAudit Table Tables Versions Revision Revisions CompareRevisions
		Lineage ColumnLineage Runs Run Sharing AccessRequests Consumers Draft Drafts LastPreview Query DescribeQuery Columns Schemas
		Snapshot Read Rows Plan Plans AccessRequest Dependents`)
	drafting = strings.Fields(`Describe Sample CreateDraft UpdateDraft DeleteDraft PreviewDraft CreatePlan DiscardPlan`)
)

// limited are some of the callers again, with less.
var limited = []struct {
	// like is the caller's index.
	like   int
	scope  access.Scope
	reader bool
}{
	{like: 6, scope: access.ScopeRead},
	{like: 8, scope: access.ScopeRead},
	{like: 6, scope: access.ScopeDraft},
	{like: 8, scope: access.ScopeDraft},
	{like: 8, scope: "unheard of"},
	{like: 6, reader: true},
}

// everyCaller returns the callers, and then the limited ones.
func everyCaller() []access.Principal {
	all := slices.Clone(callers)
	for _, l := range limited {
		who := callers[l.like]
		who.Scope = l.scope
		if l.reader {
			who.Spaces, who.Reads = nil, who.Spaces
		}
		all = append(all, who)
	}
	return all
}

// withLimited adds the limited callers' outcomes to those of the others.
func withLimited(name, outcomes string) string {
	name, _, _ = strings.Cut(name, " ")
	for _, l := range limited {
		open := slices.Contains(reading, name) && l.scope != "unheard of" ||
			slices.Contains(drafting, name) && l.scope == access.ScopeDraft ||
			name == "RequestAccess" && l.reader
		deletesAnothers := (name == "DeleteDraft" || name == "DiscardPlan") && callers[l.like].Admin
		if open && !deletesAnothers {
			outcomes += outcomes[l.like : l.like+1]
		} else {
			outcomes += "F"
		}
	}
	return outcomes
}
