package server_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/release"
)

// setting is one field that both a file and the API can change. Its values are numbers from 0, which
// mostly means unset, up to its count.
type setting struct {
	// name is the definition's, and then the field's as drift gives it.
	name  string
	count int
	// text is the field as the file has it, for a value above 0.
	text  func(value int) string
	write func(value int)
	read  func() int
	// kept says that a file which leaves the field out asks for no change.
	kept bool
	// last, file and store are the test's own model of the merge.
	last, file, store int
}

func (s *setting) asked() bool { return !s.kept || s.file != 0 }

// settingsFile has a place for each setting, in the order of [settingsOf].
const settingsFile = `
connections: [{name: shop, kind: sqlite, spaces: [default], %s %s expose: [{table: orders, %s %s}, {table: "*"}]}]
captures: [{name: c, connection: shop, query: SELECT id FROM staff, %s}]
managed: [{name: k, columns: [{name: n, type: integer}], %s}]
models: [{name: m, published: true, sources: [{table: t}], columns: [{name: n}], %s %s}]
rollups: [{name: r, model: m, measures: [{name: n, aggregate: sum}], %s}]
derived: [{name: d, sql: SELECT n FROM t, %s}]
views: [{name: v, sources: [{table: t}], columns: [{name: n}, %s %s]}]
datasets: [{name: s, %s members: [t, %s %s]}]`

// digit reads the value at the start of a text such as "2d", or 0.
func digit(text string) int {
	value, _ := strconv.Atoi(text[:min(1, len(text))])
	return value
}

func written(value int, format string) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func (a *api) send(request string, body any) {
	a.t.Helper()
	data, err := json.Marshal(body)
	require.NoError(a.t, err)
	a.call("admin", request, string(data)).is(200)
}

func fetch[T any](a *api, path string) T { return as[T](a.call("admin", "GET "+path, "").is(200)) }

func definitionOf[T any](a *api, table string) (def T) {
	require.NoError(a.t, json.Unmarshal(fetch[catalog.Revision](a, tables+table+"/revisions/0").Body, &def))
	return def
}

func descriptionSetting(a *api, name, table string) *setting {
	return &setting{
		name: name, count: 4,
		text:  func(v int) string { return written(v, "description: %dx,") },
		write: func(v int) { a.send("PATCH "+tables+table, catalog.Amendment{Description: new(written(v, "%dx"))}) },
		read:  func() int { return digit(fetch[catalog.Table](a, tables+table).Description) },
	}
}

func retentionSetting(a *api, table string) *setting {
	return &setting{
		name: table + " retention", count: 4,
		text:  func(v int) string { return written(v, "retention: %dd,") },
		write: func(v int) { a.call("admin", "PATCH "+tables+table, fmt.Sprintf(`{"retention":"%dd"}`, v)).is(200) },
		read:  func() int { return digit(fetch[catalog.Table](a, tables+table).Retention.String()) },
	}
}

func columnSetting(a *api, column string) *setting {
	isColumn := func(c model.Column) bool { return c.Name == column }
	return &setting{
		name: "v columns[" + column + "]", count: 4,
		text: func(v int) string { return written(v, "{name: "+column+", expr: %d + n},") },
		write: func(v int) {
			view := definitionOf[model.View](a, "v")
			if view.Columns = slices.DeleteFunc(view.Columns, isColumn); v > 0 {
				view.Columns = append(view.Columns, model.Column{Name: column, Expr: written(v, "%d + n")})
			}
			slices.SortFunc(view.Columns, func(a, b model.Column) int { return strings.Compare(a.Name, b.Name) })
			a.send("PUT "+space+"/views/v", view)
		},
		read: func() int {
			columns := definitionOf[model.View](a, "v").Columns
			if at := slices.IndexFunc(columns, isColumn); at >= 0 {
				return digit(columns[at].Expr)
			}
			return 0
		},
	}
}

func membersOf(a *api) (names []string) {
	for _, member := range fetch[release.Dataset](a, space+"/datasets/s").Members {
		names = append(names, member.Table)
	}
	return names
}

func memberSetting(a *api, table string) *setting {
	return &setting{
		name: "s members[" + table + "]", count: 2,
		text: func(v int) string { return strings.Repeat(table+",", v) },
		write: func(v int) {
			if v == 0 {
				a.call("admin", "DELETE "+space+"/datasets/s/members/"+table, "").is(200)
				return
			}
			a.call("admin", "POST "+space+"/datasets/s/members", `{"members":["`+table+`"]}`).is(200)
		},
		read: func() int {
			return len(slices.DeleteFunc(membersOf(a), func(name string) bool { return name != table }))
		},
	}
}

func settingsOf(a *api) []*setting {
	const shop = "/v1/connections/shop"
	urls := []string{shopFile(a.t, "0"), shopFile(a.t, "1"), shopFile(a.t, "2")}
	description := func() string { return fetch[connector.Connection](a, shop).Description }
	return []*setting{
		{
			name: "shop url", count: len(urls),
			text: func(v int) string { return "url: " + urls[v] + "," },
			write: func(v int) {
				a.send("PUT "+shop, connector.Definition{Name: "shop", Kind: "sqlite", URL: urls[v], Description: description()})
			},
			read: func() int { return digit(a.QueryText("SELECT place FROM orders")[0]) },
		},
		{
			name: "shop description", count: 4,
			text: func(v int) string { return written(v, "description: %dx,") },
			write: func(v int) {
				a.send("PUT "+shop, connector.Definition{Name: "shop", Kind: "sqlite", Description: written(v, "%dx")})
			},
			read: func() int { return digit(description()) },
		},
		descriptionSetting(a, "shop expose[orders].description", "orders"),
		{
			name: "shop expose[orders].filters", count: 3, kept: true,
			text: func(v int) string { return written(v, `filters: [{column: id, op: ">", value: %d}],`) },
			write: func(v int) {
				body := fmt.Sprintf(`{"expose":[{"table":"orders","description":%q,"filters":[%s]}]}`,
					fetch[catalog.Table](a, tables+"orders").Description, written(v, `{"column":"id","op":">","value":"%d"}`))
				a.call("admin", "POST "+space+"/connections/shop/expose", body).is(200)
			},
			read: func() int { return 3 - len(a.QueryText("SELECT id FROM orders")) },
		},
		retentionSetting(a, "c"), descriptionSetting(a, "k description", "k"),
		retentionSetting(a, "m"), descriptionSetting(a, "m description", "m"),
		retentionSetting(a, "r"), retentionSetting(a, "d"),
		columnSetting(a, "x"), columnSetting(a, "y"),
		{
			name: "s description", count: 4,
			text: func(v int) string { return written(v, "description: %dx,") },
			write: func(v int) {
				def := release.Definition{Name: "s", Members: membersOf(a), Metadata: release.Metadata{Description: written(v, "%dx")}}
				a.send("PUT "+space+"/datasets/s", def)
			},
			read: func() int { return digit(fetch[release.Dataset](a, space+"/datasets/s").Description) },
		},
		memberSetting(a, "m"), memberSetting(a, "r"),
	}
}

// applySettings applies the file, checks the reply against the model, and moves the model on. It
// returns the reply's status.
func applySettings(a *api, settings []*setting, request apply.Request) int {
	var texts []any
	var conflicts []string
	for _, s := range settings {
		texts = append(texts, s.text(s.file))
		if s.asked() && s.file != s.last && s.store != s.last && s.file != s.store && !request.Overwrite {
			conflicts = append(conflicts, s.name)
		}
	}
	reply := a.applyIn("default", fmt.Sprintf(settingsFile, texts...), request)
	var listed []string
	if conflicts != nil {
		for _, c := range as[struct{ Head []apply.Conflict }](reply.is(409)).Head {
			listed = append(listed, c.Name+" "+strings.TrimSuffix(c.Field, ".expr"))
		}
		require.ElementsMatch(a.t, conflicts, listed)
		return reply.status
	}
	var drift []string
	for _, s := range settings {
		last, store := s.last, s.store
		if s.asked() && (s.file != s.last || request.Overwrite) {
			last, store = s.file, s.file
		}
		if store != s.file {
			drift = append(drift, s.name)
		}
		if !request.DryRun {
			s.last, s.store = last, store
		}
	}
	for _, result := range as[struct{ Results []apply.Result }](reply.is(200)).Results {
		for _, d := range result.Drift {
			listed = append(listed, result.Name+" "+strings.TrimSuffix(d.Field, ".expr"))
		}
	}
	// Members that both sides add may come in another order, and are then listed as one field.
	if slices.Contains(listed, "s members") {
		isMember := func(name string) bool { return strings.HasPrefix(name, "s members") }
		drift, listed = slices.DeleteFunc(drift, isMember), slices.DeleteFunc(listed, isMember)
	}
	require.ElementsMatch(a.t, drift, listed)
	return reply.status
}

func TestAppliesAndEditsThroughTheAPILoseNeithersChange(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		a.LoadText("t", "n integer", "1")
		settings, random := settingsOf(a), rand.New(rand.NewPCG(18, 1))
		applySettings(a, settings, apply.Request{})
		another := func(s *setting, value int) int { return (value + 1 + random.IntN(s.count-1)) % s.count }
		statuses := map[int]int{}
		for round := range 24 {
			for range 3 {
				s := settings[random.IntN(len(settings))]
				s.store = another(s, s.store)
				s.write(s.store)
			}
			for range random.IntN(4) {
				s := settings[random.IntN(len(settings))]
				s.file = another(s, s.file)
			}
			status := applySettings(a, settings, apply.Request{DryRun: random.IntN(6) == 0, Overwrite: random.IntN(8) == 0})
			statuses[status]++
			for _, s := range settings {
				require.Equal(t, s.store, s.read(), "%s after round %d", s.name, round)
				if status == 409 && s.file != s.last && s.store != s.last {
					s.file = s.store // The author of the file gives way.
				}
			}
		}
		require.Greater(t, statuses[200], 8)
		require.Greater(t, statuses[409], 2)
	})
}
