package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/vintage-data/vintage/catalog"
)

type statusCommand struct {
	Format string `enum:"text,json" default:"text" env:"VINTAGE_STATUS_FORMAT" help:"text or json."`
}

func (cmd *statusCommand) Run(ctx context.Context, c *client) error {
	reply, err := call[json.RawMessage](ctx, c, http.MethodGet, c.inSpace("status"), nil)
	if err != nil {
		return err
	}
	var status catalog.Status
	if err := json.Unmarshal(reply, &status); err != nil {
		return fmt.Errorf("read the server's reply: %w", err)
	}
	if cmd.Format == "json" {
		_, err = fmt.Fprintf(c.out, "%s\n", reply)
	} else {
		c.printStatus(status)
	}
	switch {
	case err != nil || status.OK():
		return err
	case status.WarehouseDown:
		return errors.New("the warehouse does not answer")
	case len(status.Tables) == 0:
		return errors.New("not delivering: " + count(len(status.FailedDeliveries), "alert"))
	}
	return errors.New("not healthy: " + count(len(status.Tables), "table"))
}

func (c console) printStatus(status catalog.Status) {
	for _, t := range status.Tables {
		c.printf("%s: %s", t.Table, describeHealth(t.Health))
	}
	if len(status.Tables) == 0 && !status.WarehouseDown {
		c.printf("every table is healthy")
	}
	for _, d := range status.FailedDeliveries {
		c.printf("alert %s: %s not delivered since %s%s",
			d.Alert, count(d.Messages, "message"), timestamp(d.Since), mark(d.Error != "", ": "+d.Error))
	}
	for _, name := range status.PausedAlerts {
		c.printf("alert %s: paused since the store was restored, until vintage alert resume %[1]s", name)
	}
	if len(status.Outdated) > 0 {
		c.printf("rows older than their definitions, until they are built: %s", strings.Join(status.Outdated, ", "))
	}
}

// describeHealth is empty for a healthy table.
func describeHealth(health catalog.Health) string {
	return mark(health.State != "", string(health.State)+": "+oneLine(health.Cause))
}
