package proof

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/connector/file"
	"github.com/vintage-data/vintage/internal/check/enginetest"
	"github.com/vintage-data/vintage/model"
)

// randomHeadings returns different headings, many of which give the same name. No two differ only in letter
// case or in how they part words, since a later file may spell one heading either way.
func randomHeadings(r *rand.Rand, count int) (headings []string) {
	stems := []string{"Growth ", "単価", "Цена ", "x", "ΚΟΣΤΟΣ", "é", "٣", "ｶ"}
	alphabets := [][2]rune{{'#', '&'}, {'*', ','}, {0x3041, 0x3096}, {0x430, 0x44f}, {0x905, 0x939}, {0x1f600, 0x1f60f}, {0x20a0, 0x20a7}}
	for len(headings) < count {
		heading := stems[r.IntN(len(stems))]
		for range 1 + r.IntN(2) {
			alphabet := alphabets[r.IntN(len(alphabets))]
			heading += string(alphabet[0] + r.Int32N(alphabet[1]-alphabet[0]+1))
		}
		if r.IntN(10) == 0 {
			heading = strings.Repeat("長", 130) + heading
		}
		if !slices.Contains(headings, heading) {
			headings = append(headings, heading)
		}
	}
	return headings
}

// Each heading has a number of its own, so a value shows which column a name or a reference found.
func TestANameNeverMovesToOtherData(t *testing.T) {
	enginetest.Pairings(t, func(t *testing.T, p enginetest.Pairing) {
		l, r := open(t, p.Config(t, catalog.Config{})), seeded(t)
		headings := randomHeadings(r, 40)
		numberOf := map[string]string{}
		for round := range 12 {
			chosen := r.Perm(len(headings))[:1+r.IntN(len(headings)-1)]
			var header, numbers []string
			view := model.View{Name: fmt.Sprint("v", round), Sources: []model.Source{{Table: "t"}}}
			for _, n := range chosen {
				header, numbers = append(header, headings[n]), append(numbers, strconv.Itoa(n))
				view.Columns = append(view.Columns, model.Column{Name: fmt.Sprint("c", n), Expr: `"` + headings[n] + `"`})
			}
			var content strings.Builder
			require.NoError(t, csv.NewWriter(&content).WriteAll([][]string{header, numbers}))
			opts := file.Options{Name: "t.csv", LoadOptions: catalog.LoadOptions{Force: true}}
			opts.Read.Delimiter, opts.Read.HeaderRow = ",", 1
			must(file.Import(l.ctx, l.Catalog, l.Member, ref("t"), strings.NewReader(content.String()), opts))(t)

			columns := must(l.Table(l.ctx, l.Member, ref("t")))(t).Columns
			require.Len(t, columns, len(chosen))
			for i, c := range columns {
				if numberOf[c.Name] == "" {
					numberOf[c.Name] = numbers[i]
				}
				require.Equal(t, numberOf[c.Name], numbers[i], "%s has moved to %s", c.Name, header[i])
			}
			want := []string{strings.Join(numbers, "|")}
			require.Equal(t, want, l.QueryText(`SELECT "`+strings.Join(columns.Names(), `", "`)+`" FROM t`))
			must(l.models.Save(l.ctx, l.Member, "", view, catalog.SaveOptions{}))(t)
			require.Equal(t, want, l.QueryText("SELECT * FROM "+view.Name))
			for n, heading := range headings {
				if _, err := columns.Find(heading); !slices.Contains(chosen, n) {
					require.ErrorIs(t, err, catalog.ErrInvalid, "%s is not in the file", heading)
				}
			}
		}
		require.LessOrEqual(t, len(numberOf), len(headings), "a heading that comes back gets its name back")
	})
}
