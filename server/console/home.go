package console

import (
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

func (c *console) homeRoutes() {
	c.page("{$}", func(v *visit) error {
		if v.Space == "" {
			return fault.Forbidden("you belong to no space yet: ask an administrator to add you to one")
		}
		return v.goTo(v.Link("tables"))
	}, nil)
	c.page("", func(*visit) error { return fault.NotFound("there is no page at this address") }, nil)
	// The script asks here what a typed name will become, so that it needs no copy of the rule.
	c.page("name", func(v *visit) error {
		v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		v.answered = true
		_, err := v.w.Write([]byte(naming.Name(v.Query("text"))))
		return err
	}, nil)
}

// loadSpaces finds the viewer's spaces, and the one that the page is in.
func (v *visit) loadSpaces() (err error) {
	v.Spaces, err = all(func(page catalog.Paging) (catalog.Page[catalog.Space], error) {
		return v.c.Catalog.Spaces(v.ctx, v.Who, page)
	})
	for _, space := range v.Spaces {
		if v.Space == "" || space.Name == catalog.DefaultSpace {
			v.Space = space.Name
		}
	}
	if named := v.path("space"); named != "" {
		// Other text is kept as it is, for the catalog to refuse.
		v.Space = named
		if at := slices.IndexFunc(v.Spaces, func(space catalog.Space) bool { return space.Label == named }); at >= 0 {
			v.Space = v.Spaces[at].Name
		}
	}
	return err
}

// tab is a link of the navigation, or of the template "tabs".
type tab struct {
	Label, Link string
	Current     bool
}

// Tab is current on its own page.
func (v *visit) Tab(label, address string) tab {
	return tab{label, address, address == v.r.URL.EscapedPath()}
}

// section is a tab that is current on every page under its own too.
func (v *visit) section(label, address string) tab {
	return tab{label, address, strings.HasPrefix(v.r.URL.EscapedPath()+"/", address+"/")}
}

// Sections are the parts of the console that the viewer can use.
func (v *visit) Sections() (sections []tab) {
	add := func(shown bool, label, address string) {
		if shown {
			sections = append(sections, v.section(label, address))
		}
	}
	member := v.Who.MemberOf(v.Space) && v.Space != ""
	add(member, "Catalog", v.Link("tables"))
	if member && v.r.URL.EscapedPath() == v.Link("upload") {
		sections[0].Current = true
	}
	add(member, "Health", v.Link("health"))
	add(member && v.c.Models != nil, "Models", v.Link("models"))
	add(member, "Review", v.Link("review"))
	add(member && v.c.Releases != nil, "Datasets", v.Link("datasets"))
	add(member && v.c.Models != nil, "Explore", v.Link("explore"))
	add(member, "Query", v.Link("query"))
	add(member && v.c.Connections != nil, "Connections", v.Link("connections"))
	add(member && v.c.Managed != nil && v.Admin(), "Managed tables", v.Link("managed"))
	add(v.c.Accounts != nil && v.Who.Admin, "People", link("people"))
	add(v.c.Accounts != nil, "Tokens", link("tokens"))
	return sections
}
