package connector_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/warehouse"
)

// faulty is a source of one row, whose driver panics in the method that at names.
type faulty struct{ at *string }

func (d faulty) reach(method string) {
	if *d.at == method {
		panic("a fault in " + method)
	}
}

func (d faulty) Ping(context.Context) error { d.reach("Ping"); return nil }
func (d faulty) Close() error               { d.reach("Close"); return nil }

var faultyColumns = []connector.SourceColumn{{Name: "id", Type: warehouse.Type{Kind: warehouse.Integer}}}

func (d faulty) Discover(context.Context) ([]connector.SourceTable, error) {
	d.reach("Discover")
	return []connector.SourceTable{{TableName: connector.TableName{Name: "t"}, Columns: faultyColumns}}, nil
}

func (d faulty) Read(context.Context, connector.Read) (warehouse.Reader, error) {
	d.reach("Read")
	return faultyRows{warehouse.FromRows(connector.Schema(faultyColumns), warehouse.Row{warehouse.IntValue(1)}), d}, nil
}

func (d faulty) Approve(context.Context, string) ([]connector.TableName, error) {
	d.reach("Approve")
	return nil, nil
}

func (d faulty) Columns(context.Context, string) ([]connector.SourceColumn, error) {
	d.reach("Columns")
	return faultyColumns, nil
}

func (d faulty) Capture(ctx context.Context, _ connector.Query) (warehouse.Reader, error) {
	return d.Read(ctx, connector.Read{})
}

type faultyRows struct {
	warehouse.Reader
	driver faulty
}

func (r faultyRows) Next(ctx context.Context) (warehouse.Batch, error) {
	r.driver.reach("Next")
	return r.Reader.Next(ctx)
}

func (r faultyRows) Close() error { r.driver.reach("CloseRows"); return nil }

func TestAPanicInADriverFailsOnlyItsCall(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const failed = "a fault of its own"
		ctx, d := t.Context(), faulty{new("")}
		f.connectTo(connector.Kind{Name: "faulty", Open: func(connector.Settings) (connector.Driver, error) {
			d.reach("Open")
			return d, nil
		}}, "")
		def := connector.Definition{Name: "src", Kind: "faulty"}
		capture := connector.Capture{Name: "c", Connection: "src", Query: "all"}
		f.report("src", everything)
		f.capture(capture)

		for _, *d.at = range []string{"Read", "Next", "CloseRows"} {
			assert.ErrorContains(t, f.refused("SELECT * FROM t"), failed, *d.at)
			run, _ := f.tryBuild("c")
			assert.Equal(t, catalog.Failed, run.State, *d.at)
		}
		for _, *d.at = range []string{"Approve", "Columns", "Open"} {
			assert.ErrorContains(t, f.tryCapture(capture), failed, *d.at)
		}
		for _, *d.at = range []string{"Ping", "Discover"} {
			assert.Contains(t, f.connect(def).Status.Cause, failed, *d.at)
			findings, err := f.connections.Doctor(ctx, f.Admin, "", "src")
			require.NoError(t, err)
			assert.Contains(t, findings[0].Detail, failed, *d.at)
		}
		*d.at = "Close"
		assert.True(t, f.connect(def).Status.Online)

		*d.at = ""
		assert.Zero(t, f.physical(), "a failed read leaves no table behind")
		assert.Equal(t, []string{"1"}, f.QueryText("SELECT * FROM t"))
	})
}
