package console

import (
	"errors"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/managed"
)

var columnTypes = options("string=Text", "integer=Integer", "decimal=Decimal", "float=Float",
	"boolean=Yes or no", "date=Date", "timestamp=Timestamp", "enum=Choice")

func (c *console) managedRoutes() {
	c.page(inSpace+"managed", c.listManaged, actions{
		"retry": func(v *visit) error {
			table, err := c.Managed.Retry(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: v.value("table")})
			if err == nil && table.State == managed.Failed {
				return fault.Unavailable("%s failed again: %s", table.Declaration.Name, table.Error)
			}
			return v.done(err, v.Here(), table.Declaration.Name+" is "+string(table.State)+".")
		},
		"delete": func(v *visit) error {
			err := c.Catalog.Delete(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: v.Query("table")})
			return v.done(err, v.Link("managed"), "The table is deleted.")
		},
	})
	c.page(inSpace+"managed/new-table", c.showNewDeclaration, actions{"arrange": arrange, "save": c.declare})
	c.page(inSpace+"managed/{table}", func(v *visit) error {
		table, err := c.Managed.Table(v.ctx, v.Who, v.ref("table"))
		if err != nil {
			return err
		}
		return c.showDeclaration(v, managed.Template{Declaration: table.Declaration}, table.Revision)
	}, actions{"arrange": arrange, "save": c.declare})
}

func (c *console) listManaged(v *visit) error {
	type entry struct {
		catalog.Table
		// Managed is nil for a restricted table that the viewer cannot read.
		Managed *managed.Table
	}
	tables, err := c.Catalog.Tables(v.ctx, v.Who, v.Space, catalog.TableFilter{Origin: managed.OriginContributed}, v.paging())
	if err != nil {
		return err
	}
	page := catalog.Page[entry]{NextCursor: tables.NextCursor}
	for _, table := range tables.Items {
		item := entry{Table: table}
		if found, err := c.Managed.Table(v.ctx, v.Who, table.Ref()); err == nil {
			item.Managed = &found
		} else if !errors.Is(err, catalog.ErrForbidden) {
			return err
		}
		page.Items = append(page.Items, item)
	}
	return v.show("managed", struct {
		*visit
		catalog.Page[entry]
	}{v, page})
}

func (c *console) showNewDeclaration(v *visit) (err error) {
	start := managed.Template{Declaration: managed.Declaration{Columns: []managed.Column{{Type: "string"}}}}
	if like := v.Query("like"); like != "" {
		if start, err = c.Managed.Template(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: like}); err != nil {
			return err
		}
	}
	return c.showDeclaration(v, start, 0)
}

// showDeclaration draws the editor of a table at a revision, or for 0 of a new one.
func (c *console) showDeclaration(v *visit, shown managed.Template, revision int) error {
	if v.did != "" {
		shown.Declaration.Columns, shown.Declaration.Writers = v.typedColumns(), v.typed["writers"]
	}
	if errors.Is(v.refusal, catalog.ErrConflict) {
		v.typed.Del("base") // The viewer has been told, so a second save overwrites on purpose.
		v.typed.Del("table_id")
	}
	groups, err := v.groups()
	if err != nil {
		return err
	}
	names := slices.Clone(shown.Declaration.Writers)
	for _, group := range groups {
		names = append(names, group.Name)
	}
	slices.Sort(names)
	return v.show("declaration", struct {
		*visit
		managed.Template
		Revision int
		Groups   []string
		Types    []option
	}{v, shown, revision, slices.Compact(names), columnTypes})
}

// groups lists the groups that the viewer may know of, for a picker.
func (v *visit) groups() ([]access.Group, error) {
	if v.c.Accounts == nil {
		return nil, nil
	}
	return all(func(page catalog.Paging) (catalog.Page[access.Group], error) {
		return v.c.Accounts.Groups(v.ctx, v.Who, page)
	})
}

func (v *visit) typedColumns() (columns []managed.Column) {
	for _, row := range v.rows("columns") {
		column := managed.Column{
			Name: v.value(row + ".name"), Label: v.value(row + ".label"), Type: v.value(row + ".type"),
			Required: v.checked(row + ".required"), Key: v.checked(row + ".key"), Description: v.value(row + ".description"),
			Min: v.value(row + ".min"), Max: v.value(row + ".max"),
		}
		to := managed.Reference{Table: v.value(row + ".reference.table"), Column: v.value(row + ".reference.column")}
		if to != (managed.Reference{}) {
			column.Reference = &to
		}
		switch column.Type {
		case "decimal":
			column.Scale = number(v.value(row + ".scale"))
		case "enum":
			column.Values = strings.FieldsFunc(v.value(row+".values"), func(r rune) bool { return r == '\n' })
		}
		columns = append(columns, column)
	}
	return columns
}

func (c *console) declare(v *visit) (err error) {
	d := managed.Declaration{
		Name: v.value("name"), Label: v.value("label"), Description: v.value("description"), Keywords: v.list("keywords"),
		Private: v.checked("private"), Writers: slices.Concat(v.typed["writers"], v.list("other_writers")), Columns: v.typedColumns(),
	}
	if text := v.value("retention"); text != "" {
		if err := d.Retention.UnmarshalText([]byte(text)); err != nil {
			return fault.At("retention", err)
		}
	}
	var table managed.Table
	if v.path("table") == "" {
		table, err = c.Managed.Declare(v.ctx, v.Who, v.Space, d, catalog.SaveOptions{})
	} else {
		if table, err = c.Managed.Table(v.ctx, v.Who, v.ref("table")); err != nil {
			return err
		}
		d.Name, d.Keywords = v.path("table"), v.listOver("keywords", table.Declaration.Keywords)
		d.TableID, d.FreshWithin = v.value("table_id"), table.Declaration.FreshWithin
		table, err = c.Managed.Change(v.ctx, v.Who, v.Space, d, number(v.value("base")), catalog.SaveOptions{})
	}
	return v.done(err, v.Link("managed"), withUnshared(table.Declaration.Name+" is saved.", table.Unshared))
}
