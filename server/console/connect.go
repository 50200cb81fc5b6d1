package console

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
)

// urlExamples show how each kind of connection writes its URL.
var urlExamples = map[string]string{
	"postgres": "postgres://USER@HOST:5432/DATABASE", "mysql": "mysql://USER@HOST:3306/DATABASE", "sqlite": "sqlite:PATH",
	"clickhouse": "clickhouse://USER@HOST:9440/DATABASE", "sqlserver": "sqlserver://USER@HOST:1433?database=NAME", "file": "/srv/drop",
}

var kindLabels = map[string]string{
	"airtable": "Airtable", "clickhouse": "ClickHouse", "coda": "Coda", "file": "Folder", "mysql": "MySQL", "notion": "Notion",
	"postgres": "PostgreSQL", "powerbi": "Power BI", "sqlite": "SQLite", "sqlserver": "SQL Server", "warehouse": "Warehouse",
}

// kindLabel returns a kind's label, or its name if it is a host's own kind.
func kindLabel(kind string) string { return cmp.Or(kindLabels[kind], kind) }

// connectionForm is for the template "connection-form". A new connection has no name.
type connectionForm struct {
	connectionVisit
	Kinds    []connector.Kind
	Settings connector.Definition
}

// Example is how the kind's URL is written, if it needs one.
func (f connectionForm) Example() string { return urlExamples[f.Connection.Kind] }

// OptionNames lists the options that the connection's kind takes.
func (f connectionForm) OptionNames() []string {
	if at := slices.IndexFunc(f.Kinds, func(k connector.Kind) bool { return k.Name == f.Connection.Kind }); at >= 0 {
		return f.Kinds[at].Options
	}
	return nil
}

// Linked tells whether a space's box is ticked.
func (f connectionForm) Linked(space string) bool {
	return slices.Contains(f.Settings.Spaces, space)
}

// showConnectionForm draws the settings of a connection, which never include its credentials.
func (c *console) showConnectionForm(v connectionVisit, page string) error {
	if !v.Who.AdminOfInstance() {
		return cmp.Or(v.Who.CheckScope(), fault.Forbidden("only an administrator of the instance adds or changes a connection"))
	}
	saved := v.Connection
	settings := connector.Definition{
		Description: saved.Description, Database: saved.Database, Options: saved.Options, Spaces: saved.Spaces,
		Revision: saved.Revision, ConnectionID: saved.ConnectionID,
	}
	v.started = asJSON(settings)
	if v.did == "save" {
		settings = editing(v.visit, settings, func(connector.Definition) connector.Definition { return v.typedConnection("", "") })
	}
	return v.show(page, connectionForm{v, c.Connections.Kinds(), settings})
}

func (c *console) addConnection(v *visit) error {
	blank := connector.Connection{Kind: v.Query("kind"), Spaces: []string{v.Space}}
	return c.showConnectionForm(connectionVisit{v, blank}, "connection-add")
}

func (c *console) editConnection(v connectionVisit) error {
	return c.showConnectionForm(v, "connection-settings")
}

// typedConnection takes the credentials out of what was typed, so that no page can show them.
func (v *visit) typedConnection(name, kind string) connector.Definition {
	def := connector.Definition{
		Name: name, Kind: kind, Description: v.value("description"), URL: strings.TrimSpace(v.value("url")), Secret: v.value("secret"),
		Database: v.value("database"), Options: map[string]string{}, Spaces: append([]string{}, v.typed["spaces"]...),
		Revision: number(v.value("revision")), ConnectionID: v.value("connection_id"),
	}
	v.typed.Del("url")
	v.typed.Del("secret")
	for input := range v.typed {
		if option, ok := strings.CutPrefix(input, "options."); ok && v.value(input) != "" {
			def.Options[option] = v.value(input)
		}
	}
	return def
}

// createConnection refuses a name that is taken, since saving would replace that connection.
func (c *console) createConnection(v *visit) error {
	def := v.typedConnection(v.value("name"), v.Query("kind"))
	if taken, err := v.connection(def.Name); err == nil {
		return fault.Invalid("name", "there is a connection called %s already: choose another name", taken.Name)
	} else if !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	saved, err := c.Connections.Save(v.ctx, v.Who, def)
	return v.done(err, v.Link("connections", saved.Name), "Saved. Its tables start hidden.")
}

func (c *console) updateConnection(v *visit) error {
	saved, err := c.Connections.Save(v.ctx, v.Who, v.typedConnection(v.path("connection"), v.value("kind")))
	return v.done(err, v.Link("connections", saved.Name), "Saved.")
}
