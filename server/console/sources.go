package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// sourceTable is a table of a connection, under one of the names that it has or had in the space.
type sourceTable struct {
	Source connector.Discovered
	// Exposure has no As if the table was never exposed here.
	connector.Exposure
	// Name is the table's in the catalog, and empty while it is hidden.
	Name string
}

// Params name the table in an address, for [visit.sourceTable].
func (t sourceTable) Params() string {
	return url.Values{"source": {sourceKey(t.Source)}, "as": {t.As}}.Encode()
}

// sourceKey tells apart tables that have one name.
func sourceKey(source connector.Discovered) string { return cmp.Or(source.ID, source.Table) }

// TableLink is the address of a table's settings.
func (v connectionVisit) TableLink(t sourceTable) string { return v.Under("table") + "?" + t.Params() }

func (v *visit) sources() ([]connector.Discovered, error) {
	return all(func(page catalog.Paging) (catalog.Page[connector.Discovered], error) {
		return v.c.Connections.Tables(v.ctx, v.Who, v.path("connection"), page)
	})
}

// namesOf returns a source table under each name that it has or had in the space, and at least once.
func (v *visit) namesOf(source connector.Discovered) (tables []sourceTable, _ error) {
	saved, err := v.c.Connections.Exposures(v.ctx, v.Who, v.Space, v.path("connection"), sourceKey(source))
	if len(saved) == 0 {
		saved = []connector.Exposure{{Table: sourceKey(source)}}
	}
	for _, exposure := range saved {
		table := sourceTable{Source: source, Exposure: exposure}
		for _, exposed := range source.Exposed {
			if name, here := strings.CutPrefix(exposed, v.Space+"/"); here && naming.Same(name, exposure.As) {
				table.Name = name
			}
		}
		tables = append(tables, table)
	}
	return tables, err
}

// sourceTable finds the table that [sourceTable.Params] named. If someone else has exposed it
// meanwhile, it has their settings.
func (v *visit) sourceTable(params url.Values) (sourceTable, error) {
	sources, err := v.sources()
	if err != nil {
		return sourceTable{}, err
	}
	at := slices.IndexFunc(sources, func(s connector.Discovered) bool { return sourceKey(s) == params.Get("source") })
	if at < 0 {
		return sourceTable{}, fault.NotFound("the connection has no table %s", fault.Quote(params.Get("source")))
	}
	tables, err := v.namesOf(sources[at])
	return tables[max(0, slices.IndexFunc(tables, func(t sourceTable) bool { return t.As == params.Get("as") }))], err
}

func (c *console) listSourceTables(v connectionVisit) error {
	sources, err := v.sources()
	if err != nil {
		return err
	}
	page := struct {
		connectionVisit
		catalog.Page[sourceTable]
		All             bool
		Exposed, Hidden int
	}{connectionVisit: v, All: v.Query("show") == "all"}
	var matches []connector.Discovered
	for _, source := range sources {
		exposed := slices.ContainsFunc(source.Exposed, func(at string) bool { return strings.HasPrefix(at, v.Space+"/") })
		if exposed {
			page.Exposed++
		} else {
			page.Hidden++
		}
		if (exposed || page.All) && strings.Contains(strings.ToLower(source.Table), strings.ToLower(v.Query("search"))) {
			matches = append(matches, source)
		}
	}
	start := min(max(number(v.Query("cursor")), 0), len(matches))
	matches = matches[start:]
	if len(matches) > pageSize {
		matches, page.NextCursor = matches[:pageSize], strconv.Itoa(start+pageSize)
	}
	for _, source := range matches {
		tables, err := v.namesOf(source)
		if err != nil {
			return err
		}
		page.Items = append(page.Items, slices.DeleteFunc(tables, func(t sourceTable) bool { return t.Name == "" && !page.All })...)
	}
	return v.show("connection", page)
}

func (c *console) discover(v *visit) error {
	_, err := c.Connections.Discover(v.ctx, v.Who, v.path("connection"))
	return v.done(err, v.Here(), "The source has listed its tables again. New ones are hidden.")
}

// exposeAsBefore exposes a table with the columns and filters that it had before it was hidden.
func (c *console) exposeAsBefore(v *visit) error {
	params, _ := url.ParseQuery(v.value("table")) // What cannot be read names no table.
	table, err := v.sourceTable(params)
	if err != nil {
		return err
	}
	return v.expose(table.Exposure, v.Here())
}

func (c *console) exposeAll(v *visit) error {
	return v.expose(connector.Exposure{Table: connector.AllTables}, v.Here())
}

func (v *visit) expose(exposure connector.Exposure, next string) error {
	done, err := v.c.Connections.ExposeAndReport(v.ctx, v.Who, v.Space, v.path("connection"),
		[]connector.Exposure{exposure}, catalog.SaveOptions{Force: v.checked("force")})
	notice := []string{"Exposed " + plural(len(done.Tables), "table") + "."}
	var unshared []string
	for _, s := range done.Tables {
		unshared = append(unshared, s.Unshared...)
		notice = append(notice, s.Warnings...)
		if len(done.Tables) == 1 {
			notice[0] = "The space sees it as " + s.Table.Name + "."
		}
	}
	notice = append(notice, done.Notes()...)
	if err != nil {
		return withinExposure(err)
	}
	text := withUnshared(strings.Join(notice, "\n"), unshared)
	if len(done.Tables) == 1 {
		text = v.savePrivacy(done.Tables[0].Table.Name, text)
	}
	return v.done(nil, next, text)
}

func (c *console) hide(v *visit) error {
	hide := c.Connections.Hide
	if v.Query("recall") != "" {
		hide = c.Connections.Recall
	}
	hidden, err := hide(v.ctx, v.Who, v.Space, v.path("connection"), v.Query("table"))
	var notice []string
	for _, h := range hidden {
		line := "The table " + h.Table + " is hidden."
		if h.Reason != "" {
			line = "The table " + h.Table + " is hidden too: " + h.Reason + "."
		}
		notice = append(notice, line)
		if len(h.Dependents) > 0 {
			notice = append(notice, "These depend on it, and stop working or being built: "+strings.Join(h.Dependents, ", ")+".")
		}
		notice = append(notice, h.Warnings...)
	}
	return v.done(err, v.Here("table", ""), strings.Join(notice, "\n"))
}
