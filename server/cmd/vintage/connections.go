package main

import (
	"context"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/airtable"
	"github.com/vintage-data/vintage/connector/clickhouse"
	"github.com/vintage-data/vintage/connector/coda"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/connector/mysql"
	"github.com/vintage-data/vintage/connector/notion"
	"github.com/vintage-data/vintage/connector/postgres"
	"github.com/vintage-data/vintage/connector/powerbi"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/connector/sqlserver"
)

type connectionSettings struct {
	SecretsKeyFile string   `placeholder:"FILE" help:"The key to connections' and alerts' secrets. By default it is made in the data folder."`
	AllowFolder    []string `placeholder:"DIR" help:"A folder that file connections may read. It can be repeated."`
}

type connectionCommands struct {
	Connection connectionCommand `cmd:"" help:"List connections."`
	Doctor     doctorCommand     `cmd:"" help:"Say at which stage a connection or table is stuck, and what to do."`
}

func (s settings) connectionKinds() []connector.Kind {
	return []connector.Kind{
		postgres.Kind(), mysql.Kind(), sqlite.Kind(), sqlserver.Kind(), clickhouse.Kind(),
		file.Kind(s.AllowFolder...), airtable.Kind(), coda.Kind(), notion.Kind(), powerbi.Kind(),
	}
}

type connectionCommand struct {
	List connectionListCommand `cmd:"" help:"List the connections that the space can use."`
}

type connectionListCommand struct {
	All bool `env:"-" help:"List those of every space. It is for administrators."`
}

func (cmd *connectionListCommand) Run(ctx context.Context, c *client) error {
	path := c.inSpace("connections")
	if cmd.All {
		path = apiPath("connections")
	}
	return printList(ctx, c, path, nil, 0, "connection kind spaces description", func(found connector.Connection) []string {
		return []string{found.Name, found.Kind, strings.Join(found.Spaces, ", "), oneLine(found.Description)}
	})
}
