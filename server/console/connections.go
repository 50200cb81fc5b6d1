package console

import (
	"context"
	"sync"
	"time"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/internal/fault"
)

// statusWait is how long a page waits for a source to say that it is online.
const statusWait = 3 * time.Second

func (c *console) connectionRoutes() {
	c.uploadRoutes()
	c.page(inSpace+"connections", c.listConnections, nil)
	// No connection's name has a dash.
	c.page(inSpace+"connections/add-new", c.addConnection, actions{"save": c.createConnection})
	c.page(inSpace+"connections/diagnose-any", func(v *visit) error { return c.diagnose(connectionVisit{visit: v}) }, nil)
	c.connectionPage("", c.listSourceTables,
		actions{"discover": c.discover, "expose": c.exposeAsBefore, "expose-all": c.exposeAll, "hide": c.hide})
	c.connectionPage("/table", c.editExposure, actions{"save": c.saveExposure, "arrange": arrange})
	c.connectionPage("/diagnosis", c.diagnose, nil)
	c.connectionPage("/settings", c.editConnection, actions{"save": c.updateConnection, "delete": func(v *visit) error {
		err := c.Connections.Delete(v.ctx, v.Who, v.path("connection"))
		return v.done(err, v.Link("connections"), "The connection and its credentials are deleted.")
	}})
}

// connectionVisit is a visit to one of a connection's pages, which start with the template "connection-top".
type connectionVisit struct {
	*visit
	Connection connector.Connection
}

func (c *console) connectionPage(pattern string, show func(connectionVisit) error, can actions) {
	c.page(inSpace+"connections/{connection}"+pattern, func(v *visit) error {
		connection, err := v.connection(v.path("connection"))
		if err != nil {
			return err
		}
		return show(connectionVisit{v, connection})
	}, can)
}

// connection returns a connection with its status, for which it waits at most statusWait.
func (v *visit) connection(name string) (connector.Connection, error) {
	tooSlow := fault.Unavailable("no answer within %s: the diagnosis waits longer", statusWait)
	ctx, cancel := context.WithTimeoutCause(v.ctx, statusWait, tooSlow)
	defer cancel()
	return v.c.Connections.Connection(ctx, v.Who, name)
}

// Under is the address of one of the connection's pages.
func (v connectionVisit) Under(parts ...any) string {
	return v.Link(append([]any{"connections", v.Connection.Name}, parts...)...)
}

// Tabs are the connection's pages.
func (v connectionVisit) Tabs() []tab {
	tabs := []tab{v.Tab("Tables", v.Under()), v.Tab("Diagnosis", v.Under("diagnosis"))}
	if v.Who.AdminOfInstance() {
		tabs = append(tabs, v.Tab("Settings", v.Under("settings")))
	}
	return tabs
}

// listConnections gives an administrator all of them with their status, and a member the space's.
func (c *console) listConnections(v *visit) (err error) {
	var page catalog.Page[connector.Connection]
	if v.Who.AdminOfInstance() {
		page, err = c.Connections.Connections(v.ctx, v.Who, v.paging())
		var asking sync.WaitGroup
		for i, listed := range page.Items {
			asking.Go(func() {
				// One that has just been deleted has no status.
				tried, _ := v.connection(listed.Name)
				page.Items[i].Status = tried.Status
			})
		}
		asking.Wait()
	} else {
		page, err = c.Connections.Linked(v.ctx, v.Who, v.Space, v.paging())
	}
	if err != nil {
		return err
	}
	return v.show("connections", struct {
		*visit
		catalog.Page[connector.Connection]
	}{v, page})
}

// diagnosed is a finding, with the result of each of the four stages.
type diagnosed struct {
	connector.Finding
	Stages []stage
}

type stage struct {
	Name          string
	Passed, Stuck bool
}

// diagnose examines the page's connection, or else the name in the address, or else every connection.
func (c *console) diagnose(v connectionVisit) error {
	name := v.Connection.Name
	if name == "" {
		name = v.Query("name")
	}
	findings, err := c.Connections.Doctor(v.ctx, v.Who, v.Space, name)
	if err := v.explain(err); err != nil {
		return err
	}
	page := struct {
		connectionVisit
		Findings []diagnosed
	}{connectionVisit: v}
	for _, finding := range findings {
		found := diagnosed{Finding: finding}
		for i, name := range []string{"Connect", "Discover", "Expose", "Use"} {
			ok := finding.State == connector.OK
			found.Stages = append(found.Stages, stage{name, ok || i+1 < finding.Stage, !ok && i+1 == finding.Stage})
		}
		page.Findings = append(page.Findings, found)
	}
	return v.show("diagnosis", page)
}
