package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Migrations are the steps of every component, in the order in which a new store takes them.
type Migrations struct {
	components []string
	steps      map[string][]string
}

type migrationsKey struct{}

// CollectMigrations returns the steps that open gives to [DB.Migrate], since each package keeps its own. It fails
// unless open has opened every package that has any.
func CollectMigrations(ctx context.Context, open func(context.Context) error) (*Migrations, error) {
	m := &Migrations{steps: map[string][]string{}}
	if err := open(context.WithValue(ctx, migrationsKey{}, m)); err != nil {
		return nil, err
	}
	for component := range lastSteps {
		if m.steps[component] == nil {
			return nil, fmt.Errorf("the package of the %s tables was not opened", component)
		}
	}
	return m, nil
}

func collect(ctx context.Context, component string, steps []string) {
	if m, collecting := ctx.Value(migrationsKey{}).(*Migrations); collecting && m.steps[component] == nil {
		m.components, m.steps[component] = append(m.components, component), steps
	}
}

// CheckEmpty refuses a database that has any of Vintage's tables.
func (d *DB) CheckEmpty(ctx context.Context) error {
	tables, err := d.Tables(ctx)
	if slices.ContainsFunc(tables, Own) {
		return fault.Conflict("the catalog database already has a store: restore into an empty one")
	}
	return err
}

// Fill makes an empty database a copy of a dump, in one transaction. It takes the steps that the dump had taken, and
// copies every table that those make. It returns the dump's other tables. A dry run does it all, and does not commit.
func (d *DB) Fill(ctx context.Context, m *Migrations, from Dump, dryRun bool) (left []string, _ error) {
	t, end, err := d.begin(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer end()
	if left, err = d.fill(ctx, t, m, from); err != nil || dryRun {
		return left, err
	}
	return left, classify(ctx, t.tx.Commit())
}

func (d *DB) fill(ctx context.Context, t *transaction, m *Migrations, from Dump) (left []string, _ error) {
	ctx = context.WithValue(ctx, transactionKey{d.bun}, t)
	made, err := d.createLike(ctx, t, m, from)
	if err != nil {
		return nil, err
	}
	for _, table := range made {
		if err := d.copyTable(ctx, t, from, table); err != nil {
			return nil, fmt.Errorf("copy %s: %w", table, err)
		}
	}
	if left, err = from.Tables(ctx); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(left), func(table string) bool { return slices.Contains(made, table) }), nil
}

// createLike makes the tables of a dump, and lists them.
func (d *DB) createLike(ctx context.Context, t *transaction, m *Migrations, from Dump) ([]string, error) {
	if d.postgres {
		if err := d.lock(ctx, t, "migrations"); err != nil {
			return nil, err
		}
	}
	if err := d.CheckEmpty(ctx); err != nil {
		return nil, err
	}
	if _, err := d.Exec(ctx, createMigrations); err != nil {
		return nil, err
	}
	if err := d.copyTable(ctx, t, from, "vintage_migrations"); err != nil {
		return nil, err
	}
	for _, component := range m.components {
		applied, err := d.appliedSteps(ctx, component)
		if err != nil {
			return nil, err
		}
		for _, step := range m.steps[component][:applied] {
			if err := d.applyStep(ctx, step); err != nil {
				return nil, err
			}
		}
	}
	tables, err := d.Tables(ctx)
	return slices.DeleteFunc(tables, func(table string) bool { return !Own(table) }), err
}

// copyTable replaces a table's rows with those of the dump.
func (d *DB) copyTable(ctx context.Context, t *transaction, from Dump, table string) error {
	own, err := d.columns(ctx, table)
	if err != nil {
		return err
	}
	if _, err := d.Exec(ctx, "DELETE FROM "+quote(table)); err != nil {
		return err
	}
	rows, err := from.Rows(ctx, table)
	if err != nil {
		return err
	}
	defer rows.Close()
	schema := rows.Schema()
	differs := func(c warehouse.Column) bool { return own.Index(c.Name) < 0 || own[own.Index(c.Name)].Type != c.Type }
	if len(schema) != len(own) || slices.ContainsFunc(schema, differs) {
		return fault.Invalid("", "its columns are not those that the migrations make, each TEXT, BIGINT, BOOLEAN or BLOB")
	}
	// One statement takes about this much.
	const maxValues, maxBytes = 900, 1 << 20
	var batch []warehouse.Row
	size := 0
	for row, err := range warehouse.All(ctx, rows) {
		if err != nil {
			return err
		}
		batch, size = append(batch, row), size+row.Size()
		if len(batch)*len(schema) >= maxValues || size >= maxBytes {
			if err := d.insertRows(ctx, t, table, schema, batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
	}
	return d.insertRows(ctx, t, table, schema, batch)
}

// insertRows gives the values to the driver as parameters, since bun would change some text.
func (d *DB) insertRows(ctx context.Context, t *transaction, table string, schema warehouse.Schema, rows []warehouse.Row) error {
	if len(rows) == 0 {
		return nil
	}
	var args []any
	tuples, places := make([]string, len(rows)), make([]string, len(schema))
	for r, row := range rows {
		for i, v := range row {
			arg := argument(v)
			args, places[i] = append(args, arg), "?"
			if !d.postgres {
				continue
			}
			places[i] = "$" + strconv.Itoa(len(args))
			if text, is := arg.(string); is && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
				return fault.Invalid("", "its column %s has a NUL or invalid UTF-8, which PostgreSQL cannot hold", schema[i].Name)
			}
		}
		tuples[r] = "(" + strings.Join(places, ", ") + ")"
	}
	insert := "INSERT INTO " + quote(table) + " (" + quoteAll(schema) + ") VALUES " + strings.Join(tuples, ", ")
	_, err := t.tx.Tx.ExecContext(d.statementContext(ctx), insert, args...)
	return classify(ctx, err)
}

func argument(v warehouse.Value) any {
	switch v.Type().Kind {
	case warehouse.Integer:
		return v.Int()
	case warehouse.Boolean:
		return v.Bool()
	case warehouse.Bytes:
		return v.Bytes()
	case warehouse.String:
		return v.String()
	}
	return nil
}
