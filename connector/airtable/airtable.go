// Package airtable copies Airtable's tables, by its Web API.
//
// Columns come from a base's schema and are read by id. It is tested against a local server written
// from Airtable's documentation, and not against the real service.
package airtable

import (
	"encoding/json"
	"time"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
)

// Kind is the connection "airtable". Its secret is a token with the scopes schema.bases:read and
// data.records:read. The option "bases" lists the ids of the only bases to discover.
func Kind() connector.Kind {
	return connector.Kind{Name: "airtable", Lands: true, Options: []string{"bases"}, Open: open}
}

type driver struct {
	*webapi.Client
	only []string
}

func open(s connector.Settings) (connector.Driver, error) {
	client, err := webapi.Open(webapi.Service{
		Name: "Airtable", URL: "https://api.airtable.com/v0", PingPath: "meta/bases", Explain: explain,
		// A base allows five requests a second.
		Interval: 210 * time.Millisecond, Penalty: 30 * time.Second, QuotaCode: "PUBLIC_API_BILLING_LIMIT_EXCEEDED",
	}, s)
	if err != nil {
		return nil, err
	}
	return &driver{client, webapi.IDs(s.Options["bases"])}, nil
}

// explain reads an error, which is its name, an object, or the first of a list.
func explain(body []byte) (code, message string) {
	var named struct{ Error string }
	if json.Unmarshal(body, &named) == nil && named.Error != "" {
		return named.Error, ""
	}
	var described struct {
		Error  struct{ Type, Message string }
		Errors []struct{ Error, Message string }
	}
	_ = json.Unmarshal(body, &described) // The status still says something.
	if len(described.Errors) > 0 {
		return described.Errors[0].Error, described.Errors[0].Message
	}
	return described.Error.Type, described.Error.Message
}
