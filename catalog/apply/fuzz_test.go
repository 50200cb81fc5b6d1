package apply

import (
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/sql/sqltext"
)

// structure lists the quotes, comments and symbols of code, but for the symbols that a number or a name can have.
func structure(code string) (parts []string, _ error) {
	tokens, err := sqltext.Syntax{Backticks: true}.Split(code)
	for _, token := range tokens {
		switch {
		case token.Kind == sqltext.Quoted:
			parts = append(parts, token.Text[len(token.Text)-1:])
		case token.Kind == sqltext.Space && len(token.Text) > 1:
			parts = append(parts, token.Text[:2])
		case token.Kind == sqltext.Symbol && token.Text != "-" && token.Text != ".":
			parts = append(parts, token.Text)
		}
	}
	return parts, err
}

// FuzzVariables holds that escaped text expands to itself, and that no value changes the structure of the SQL around it.
func FuzzVariables(f *testing.F) {
	f.Add(`SELECT '${V}', "a${V}", $$ ${V} $$, '$${V}' /* ${V} */ -- ${V}`, `'"; --`)
	f.Add(`SELECT 1 -${V}, ${W:-'a'}, E'\n${V}' FROM ${V}`, "-1.5")
	f.Add(`SELECT ${V:?unset}`, "a.b")
	f.Fuzz(func(t *testing.T, code, value string) {
		same, err := new(expansion).expand(escape(code))
		require.NoError(t, err)
		require.Equal(t, code, same)

		code = "SELECT " + code // A variable that is the whole value may be any SQL.
		plain, err := (&expansion{code: true, env: map[string]string{"V": "x"}}).expand(code)
		want, unclosed := structure(plain)
		if err != nil || unclosed != nil || value == "" && strings.Contains(code, ":-") {
			return
		}
		if filled, err := (&expansion{code: true, env: map[string]string{"V": value}}).expand(code); err == nil {
			got, err := structure(filled)
			require.NoError(t, err, filled)
			require.Equal(t, want, got, filled)
		}
	})
}

// FuzzSQLFile holds that a .sql file is refused by its name, or gives a table that has all its SQL, whatever ends its lines.
func FuzzSQLFile(f *testing.F) {
	f.Add("-- Note: this\n/*\nkey: [id]\nschedule: '*/15 * * * *'\n*/\n\nSELECT 1 /* a: b */\n")
	f.Add("/* plain words */ SELECT '${V:-a}'")
	f.Add("/* {key: &k [a], <<: {schedule: *k}, sql: x} */")
	f.Add("/* - a: b */ SELECT 1")
	type table struct {
		Name     string   `json:"name"`
		SQL      string   `json:"sql"`
		Schedule string   `json:"schedule"`
		Key      []string `json:"key"`
	}
	sections := map[string]*section.Spec{derivedSection: {Name: derivedSection, Item: reflect.TypeFor[table]()}}
	read := func(t *testing.T, content string) *table {
		r := reader{sections: sections}
		if err := r.read(Project{Files: []File{{Name: "t.sql", Content: content}}}); err != nil {
			require.True(t, fault.Refused(err), err)
			require.ErrorContains(t, err, "t.sql")
			return nil
		}
		require.Len(t, r.entries, 1)
		return r.entries[0].value.(*table)
	}
	f.Fuzz(func(t *testing.T, content string) {
		content = strings.ReplaceAll(content, "\r", "")
		got := read(t, content)
		require.Equal(t, got, read(t, strings.ReplaceAll(content, "\n", "\r\n")))
		if got == nil || strings.Contains(content, "${") {
			return
		}
		require.Equal(t, "t", got.Name)
		header, ok := strings.CutSuffix(content, got.SQL)
		require.True(t, ok, got.SQL)
		require.Regexp(t, `^(?s:(\s|--[^\n]*\n)*/\*.*\*/)?\s*$`, header)
	})
}
