package console

import (
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/release"
)

// sharing is who has access to a table or dataset, for the template "sharing". The page that shows
// it has [console.sharingActions].
type sharing struct {
	*visit
	// Sharing is nil for a viewer who does not manage the resource, and is offered a request instead.
	*catalog.Sharing
	Requests requestList
	Kind     catalog.Kind
	Name     string
}

// RequestAction is where a request is posted, from any of the resource's pages.
func (s sharing) RequestAction() string {
	return s.Link(string(s.Kind)+"s", s.Name, "access") + "?do=request"
}

// Uncovers tells whether a grant's holders get no new rows until it is made again.
func (s sharing) Uncovers(grant access.Grant) bool { return slices.Contains(s.Uncovered, grant) }

func (v *visit) sharing(kind catalog.Kind, ref catalog.Ref) (sharing, error) {
	s := sharing{visit: v, Kind: kind, Name: ref.Name}
	found, err := v.c.Catalog.Sharing(v.ctx, v.Who, kind, ref)
	if err == nil {
		s.Sharing = &found
	} else if !errors.Is(err, catalog.ErrForbidden) {
		return s, err
	}
	s.Requests, err = v.requests(func(r catalog.AccessRequest) bool { return r.Kind == kind && r.Name == ref.Name })
	return s, err
}

// sharingActions are for a page whose wildcard is named for the kind of resource.
func (c *console) sharingActions(kind catalog.Kind) actions {
	grant := func(v *visit) error {
		given := access.Grant{Level: access.Level(v.value("level")), AllVersions: v.checked("all_versions")}
		switch v.value("to") {
		case "space":
			given.Space = true
		case "group":
			given.Group = v.value("name")
		default:
			given.User = v.value("name")
		}
		if given.Level == access.None {
			revoked, err := c.Catalog.Revoke(v.ctx, v.Who, kind, v.ref(string(kind)), given)
			return v.done(err, v.Here(), withUnshared("Access has changed.", revoked.Unshared))
		}
		return v.done(c.Catalog.Grant(v.ctx, v.Who, kind, v.ref(string(kind)), given), v.Here(), "Access has changed.")
	}
	return actions{
		"grant":  grant,
		"revoke": grant,
		"decide": c.decideRequest,
		"transfer": func(v *visit) error {
			return v.done(c.Catalog.Transfer(v.ctx, v.Who, kind, v.ref(string(kind)), v.value("owner")), v.Here(), "It has a new owner.")
		},
		"request": func(v *visit) error {
			_, err := c.Catalog.RequestAccess(v.ctx, v.Who, kind, v.ref(string(kind)), access.Level(v.value("level")), v.value("reason"))
			return v.done(err, v.Here(), "Your request was sent to those who manage it. Its answer will show here, and under Requests.")
		},
	}
}

// unsharedNotice names the tables that are no longer shared with the space after a change.
func unsharedNotice(tables []string) string {
	return "No longer shared with the space, being built from a private table: " + strings.Join(tables, ", ") + "."
}

// withUnshared adds an unsharedNotice to a notice, if there are any such tables.
func withUnshared(notice string, tables []string) string {
	if len(tables) == 0 {
		return notice
	}
	return notice + "\n" + unsharedNotice(tables)
}

func (c *console) showTableAccess(v tableVisit) error {
	shared, err := v.sharing(catalog.KindTable, v.Table.Ref())
	if err != nil {
		return err
	}
	return v.show("access", struct {
		tableVisit
		Shared sharing
	}{v, shared})
}

func (c *console) tableAccessActions() actions {
	can := c.sharingActions(catalog.KindTable)
	can["restrict"] = func(v *visit) error {
		_, err := c.Catalog.Restrict(v.ctx, v.Who, v.ref("table"), v.checked("restricted"))
		return v.done(err, v.Here(), "Access has changed.")
	}
	can["clear"] = func(v *visit) error {
		return v.done(c.Catalog.AddClearance(v.ctx, v.Who, v.ref("table"), v.value("table")), v.Here(), "The table is cleared.")
	}
	can["unclear"] = func(v *visit) error {
		return v.done(c.Catalog.EndClearance(v.ctx, v.Who, v.ref("table"), v.value("table")), v.Here(), "The clearance has ended.")
	}
	return can
}

// shareRef names the page's dataset, or the release in its address.
func (v *visit) shareRef() catalog.Ref {
	if which := v.Query("release"); which != "" {
		return v.releaseNamed(which)
	}
	return v.ref("dataset")
}

func (c *console) showShare(v datasetVisit) error {
	share, err := c.Releases.Share(v.ctx, v.Who, v.shareRef(), release.ShareOptions{DryRun: true})
	if err != nil {
		return err
	}
	return v.show("dataset-share", struct {
		datasetVisit
		release.Share
	}{v, share})
}

// shareTables shares exactly what the page showed, and fails if that has changed.
func (c *console) shareTables(v *visit) error {
	if v.value("expect") == "" {
		return fault.Invalid("", "look at what would open, and then share it")
	}
	_, err := c.Releases.Share(v.ctx, v.Who, v.shareRef(), release.ShareOptions{Expect: v.value("expect")})
	return v.done(err, v.Link("datasets", v.path("dataset"), "access"), "Shared. Taking a reader off the dataset takes it back.")
}
