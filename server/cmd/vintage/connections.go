package main

import (
	"context"

	"github.com/vintage-data/vintage/connector"
)

type connectionSettings struct{}

type connectionCommands struct{}

func (in *instance) openConnections(ctx context.Context, _ settings) (err error) {
	in.Connections, err = connector.Open(ctx, in.Catalog, connector.Config{})
	return err
}
