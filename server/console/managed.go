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
		"trash": func(v *visit) error {
			table, err := c.Catalog.Trash(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: v.Query("table")})
			return v.done(err, v.Link("managed"), table.Name+" is in the trash, with its records. You can restore it below.")
		},
		"restore": func(v *visit) error {
			table, err := c.Catalog.Restore(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: v.value("table")})
			return v.done(err, v.Link("managed"), table.Name+" is restored from the trash.")
		},
		"delete": func(v *visit) error {
			err := c.Catalog.Delete(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: v.Query("table")})
			return v.done(err, v.Link("managed"), "The table is deleted.")
		},
	})
	c.page(inSpace+"managed/new-table", c.showNewDeclaration, actions{"arrange": arrange, "save": c.declare})
	c.page(inSpace+"managed/{table}", func(v *visit) error {
		if table, err := c.Catalog.Table(v.ctx, v.Who, v.ref("table")); err == nil && table.State == catalog.Trashed && !v.Refused() {
			return v.goTo(v.Link("tables", table.Name))
		}
		table, err := c.Managed.Table(v.ctx, v.Who, v.ref("table"))
		if err != nil {
			return err
		}
		return c.showDeclaration(v, managed.Template{Declaration: table.Declaration})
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
	trashed, err := c.Catalog.Tables(v.ctx, v.Who, v.Space,
		catalog.TableFilter{Origin: managed.OriginContributed, State: catalog.Trashed}, catalog.Paging{Limit: pageSize})
	if err != nil {
		return err
	}
	return v.show("managed", struct {
		*visit
		catalog.Page[entry]
		Trashed []catalog.Table
	}{v, page, trashed.Items})
}

func (c *console) showNewDeclaration(v *visit) (err error) {
	start := managed.Template{Declaration: managed.Declaration{Columns: []managed.Column{{Type: "string"}}}}
	if like := v.Query("like"); like != "" {
		if start, err = c.Managed.Template(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: like}); err != nil {
			return err
		}
	}
	return c.showDeclaration(v, start)
}

// showDeclaration draws the editor of a table, which is new if it has no revision.
func (c *console) showDeclaration(v *visit, shown managed.Template) error {
	if !v.Admin() {
		return fault.Forbidden("only an administrator of the space declares or changes a managed table")
	}
	shown.Declaration = editing(v, shown.Declaration, func(d managed.Declaration) managed.Declaration {
		return v.typedDeclaration(d, &fault.List{})
	})
	groups, err := v.groups()
	if err != nil {
		return err
	}
	if v.did != "" {
		shown.Declaration.Writers = v.typed["writers"] // The others stay in their own input.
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
	}{v, shown, shown.Declaration.Revision, slices.Compact(names), columnTypes})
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

func (v *visit) typedDeclaration(d managed.Declaration, faults *fault.List) managed.Declaration {
	d.Label, d.Description, d.Keywords = v.value("label"), v.value("description"), v.listOver("keywords", d.Keywords)
	d.Retention, d.FreshWithin = v.duration("retention", faults), v.duration("fresh_within", faults)
	d.Writers, d.Columns = slices.Concat(v.typed["writers"], v.list("other_writers")), v.typedColumns()
	return d
}

func (c *console) declare(v *visit) (err error) {
	table := managed.Table{Declaration: managed.Declaration{Name: v.value("name"), Private: v.checked("private")}}
	base := catalog.BaseNew
	if v.path("table") != "" {
		if table, err = c.Managed.Table(v.ctx, v.Who, v.ref("table")); err != nil {
			return err
		}
		base, table.Declaration.TableID = number(v.value("base")), v.value("table_id")
	}
	var faults fault.List
	d := v.typedDeclaration(table.Declaration, &faults)
	d.Private = v.private(d.Private)
	if err := faults.Err(); err != nil {
		return err
	}
	if table, err = c.Managed.Change(v.ctx, v.Who, v.Space, d, base, catalog.SaveOptions{}); err != nil {
		return err
	}
	name := table.Declaration.Name
	return v.done(nil, v.Link("managed"), v.savePrivacy(name, withUnshared(name+" is saved.", table.Unshared)))
}
