// Package powerbi runs captures, written in DAX, on one Power BI semantic model.
//
// It calls executeQueries, which has no paging, so a result at or near one of its limits is refused.
// It is tested against a local server written from Microsoft's documentation, and not against the
// real service.
package powerbi

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
)

// Kind is the connection "powerbi". It signs in as an application, with the options "tenant" and
// "client_id" and the client secret as its secret. The options "workspace" and "dataset" are the ids
// of what it queries. It has no tables to expose: a capture can read all of the dataset, so see
// [connector.OptionMembersCapture].
//
// A national cloud needs the option "scope", and a URL of the form API?login=AUTHORITY.
func Kind() connector.Kind {
	options := []string{"tenant", "client_id", "workspace", "dataset", "scope", connector.OptionMembersCapture}
	return connector.Kind{Name: "powerbi", Options: options, Open: open}
}

type driver struct {
	api     *webapi.Client
	account *account
	// dataset is its path.
	dataset string
}

func open(s connector.Settings) (connector.Driver, error) {
	var faults fault.List
	for _, name := range []string{"tenant", "client_id", "workspace", "dataset"} {
		if s.Options[name] == "" {
			faults.Add("options."+name, "its id is required")
		}
	}
	if !slices.Contains([]string{"", "true", "false"}, s.Options[connector.OptionMembersCapture]) {
		faults.Add("options."+connector.OptionMembersCapture, "must be true or false")
	}
	if s.Secret == "" {
		faults.Add("secret", "give the application's client secret")
	}
	api, login, err := clients(s.URL)
	faults.Merge("", err)
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return &driver{
		api: api, dataset: webapi.Path("groups", s.Options["workspace"], "datasets", s.Options["dataset"]),
		account: &account{login: login, request: webapi.Request{
			Path: webapi.Path(s.Options["tenant"], "oauth2", "v2.0", "token"),
			Form: url.Values{
				"grant_type": {"client_credentials"}, "client_id": {s.Options["client_id"]}, "client_secret": {s.Secret},
				"scope": {cmp.Or(s.Options["scope"], "https://analysis.windows.net/powerbi/api/.default")},
			},
		}},
	}, nil
}

// clients takes both addresses from the URL, because changing the URL drops the saved secret, and
// changing an option does not.
func clients(address string) (api, login *webapi.Client, err error) {
	address, authority, _ := strings.Cut(address, "?login=")
	if (address == "") != (authority == "") {
		const example = "https://api.powerbigov.us/v1.0/myorg?login=https://login.microsoftonline.us"
		return nil, nil, fault.Invalid("url", "leave it out, or give both addresses, as in %s", example)
	}
	api, err = webapi.New(webapi.Service{
		Name: "Power BI", URL: "https://api.powerbi.com/v1.0/myorg", Explain: explain,
		Interval: 510 * time.Millisecond, Penalty: time.Minute, // It allows 120 requests a minute.
	}, address)
	if err != nil {
		return nil, nil, err
	}
	entra := webapi.Service{Name: "Microsoft Entra", URL: "https://login.microsoftonline.com", Explain: explainSignIn}
	login, err = webapi.New(entra, authority)
	return api, login, err
}

// UseClock is [webapi.Client.UseClock].
func (d *driver) UseClock(clock webapi.Clock) {
	d.api.UseClock(clock)
	d.account.login.UseClock(clock)
}

func (d *driver) Ping(ctx context.Context) error {
	_, err := d.fetch(ctx, webapi.Request{Path: d.dataset, Once: true})
	return err
}

func (d *driver) Close() error { return errors.Join(d.api.Close(), d.account.login.Close()) }
