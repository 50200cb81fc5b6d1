package connector_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/catalogtest"
	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sourcetest"
	"github.com/vintage-data/vintage/connector/mysql"
	"github.com/vintage-data/vintage/connector/sqlite"
	"github.com/vintage-data/vintage/internal/check/enginetest"
)

type knownAnswers struct {
	RowCounts map[string]int `json:"row_counts"`
	Queries   []struct {
		SQL  string
		Rows [][]any
	}
}

func TestChinookInSQLiteAndMariaDB(t *testing.T) {
	text, err := os.ReadFile(enginetest.Shared(t, "data/chinook/expected.json"))
	require.NoError(t, err)
	var known knownAnswers
	require.NoError(t, json.Unmarshal(text, &known))
	file := enginetest.Shared(t, "data/chinook/Chinook.sqlite")

	t.Run("sqlite", func(t *testing.T) { known.check(t, sqlite.Kind(), "sqlite:"+file) })
	t.Run("mariadb", func(t *testing.T) { known.check(t, mysql.Kind(), known.copyToMariaDB(t, file)) })
}

// copyToMariaDB returns the URL of a database with the file's tables, declared as they are there.
func (k knownAnswers) copyToMariaDB(t *testing.T, file string) string {
	address := sourcetest.Server(t, "VINTAGE_TEST_MYSQL")
	password, _ := address.User.Password()
	server := address.User.Username() + ":" + password + "@tcp(" + address.Host + ")/"
	name := sourcetest.CreateDatabase(t, sourcetest.Pool(t, "mysql", server))
	from := sourcetest.Pool(t, "sqlite", "file:"+file+"?mode=ro")
	to := sourcetest.Pool(t, "mysql", server+name+"?foreign_key_checks=0&sql_mode='NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES'")
	for table := range k.RowCounts {
		create := oneText(t, from, "SELECT sql FROM sqlite_master WHERE name = '"+table+"'")
		row := oneText(t, from, `SELECT group_concat('quote(' || name || ')', ' || '','' || ') FROM pragma_table_info('`+table+`')`)
		rows := oneText(t, from, "SELECT group_concat('(' || "+row+" || ')') FROM "+table)
		for _, statement := range []string{strings.NewReplacer("[", "`", "]", "`").Replace(create), "INSERT INTO " + table + " VALUES " + rows} {
			_, err := to.ExecContext(t.Context(), statement)
			require.NoError(t, err)
		}
	}
	address.Path = "/" + name
	return address.String()
}

func oneText(t *testing.T, db *sql.DB, query string) (text string) {
	require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&text))
	return text
}

// check asks each question of the live tables.
func (k knownAnswers) check(t *testing.T, kind connector.Kind, url string) {
	enginetest.Each(t, func(t *testing.T, env *catalogtest.Env) {
		ctx := t.Context()
		connections, err := connector.Open(ctx, env.Catalog, connector.Config{
			Kinds: []connector.Kind{kind}, SecretsKey: func() ([]byte, error) { return bytes.Repeat([]byte{1}, 32), nil },
		})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, connections.Close()) })
		_, err = connections.Save(ctx, env.Admin, connector.Definition{Name: "shop", Kind: kind.Name, URL: url, Spaces: []string{"default"}})
		require.NoError(t, err)
		_, err = connections.Expose(ctx, env.Admin, "default", "shop", []connector.Exposure{{Table: connector.AllTables}}, catalog.SaveOptions{})
		require.NoError(t, err)

		for table, count := range k.RowCounts {
			assert.Equal(t, []string{fmt.Sprint(count)}, env.QueryText("SELECT count(*) FROM "+strings.ToLower(table)), table)
		}
		assert.Equal(t, []string{"2328.60|2021-01-01T00:00:00Z"}, env.QueryText("SELECT sum(total), min(invoicedate) FROM invoice"))
		for _, q := range k.Queries {
			var want []string
			for _, row := range q.Rows {
				want = append(want, answerText(row))
			}
			assert.Equal(t, want, env.QueryText(strings.ToLower(q.SQL)), q.SQL)
		}
	})
}

// answerText writes a row as QueryText does. Each answer with a fraction is a sum of money.
func answerText(row []any) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		switch number, _ := cell.(float64); {
		case cell == nil:
			cells[i] = "NULL"
		case number != float64(int(number)):
			cells[i] = fmt.Sprintf("%.2f", number)
		default:
			cells[i] = fmt.Sprint(cell)
		}
	}
	return strings.Join(cells, "|")
}
