package server_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"mime/multipart"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/catalog/runner"
)

// applyIn applies one file to a space as the administrator.
func (a *api) applyIn(space, file string, request apply.Request) answer {
	a.t.Helper()
	request.Files = []apply.File{{Name: "f.yaml", Content: file}}
	body, err := json.Marshal(request)
	require.NoError(a.t, err)
	return a.call("admin", "POST /v1/spaces/"+space+"/apply", string(body))
}

// shopFile makes a SQLite file in which each of three orders has the given place.
func shopFile(t *testing.T, place string) string {
	path := filepath.Join(t.TempDir(), "shop.sqlite")
	source, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer source.Close()
	_, err = source.ExecContext(t.Context(), `CREATE TABLE orders (id INTEGER, place TEXT); CREATE TABLE staff (id INTEGER);
		INSERT INTO orders VALUES (1, ?1), (2, ?1), (3, ?1)`, place)
	require.NoError(t, err)
	return path
}

func TestAnUnchangedFileKeepsARetentionAndItsVersions(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		const file = "derived: [{name: d, sql: SELECT n FROM t}]"
		for _, row := range []string{"1", "2"} {
			a.LoadText("t", "n integer", row)
			a.applyIn("default", file, apply.Request{}).is(200)
			_, err := a.config.Runner.Build(t.Context(), a.Admin, runner.Request{})
			require.NoError(t, err)
		}
		a.call("admin", "PATCH "+tables+"d", `{"retention":"365d"}`).is(200)
		a.applyIn("default", file, apply.Request{}).is(200, `"change":"unchanged"`, `"drift":[{"field":"retention","store":"365d"}]`)
		a.Clock.Advance(30 * 24 * time.Hour)
		a.call("admin", "POST /v1/sweep", "").is(200)
		a.call("admin", "GET "+tables+"d/rows?version=1", "").is(200)

		a.applyIn("default", strings.Replace(file, "}", ", retention: 1d}", 1), apply.Request{}).
			is(409, `"head":[{"section":"derived","name":"d","field":"retention","file":"1d","store":"365d"}]`)
		a.applyIn("default", file, apply.Request{Overwrite: true}).is(200, `"replaced":[{"field":"retention","store":"365d"}]`)
		a.call("admin", "POST /v1/sweep", "").is(200)
		require.NotEqual(t, 200, a.call("admin", "GET "+tables+"d/rows?version=1", "").status)
	})
}

func TestAnUnchangedFileKeepsAFilterAndAHiding(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		file := `connections: [{name: shop, kind: sqlite, url: ` + shopFile(t, "live") + `, spaces: [default], expose: [{table: "*"}]}]`
		const link = space + "/connections/shop"
		a.applyIn("default", file, apply.Request{}).is(200)
		a.call("admin", "POST "+link+"/expose", `{"expose":[{"table":"orders","filters":[{"column":"id","op":"=","value":"2"}]}]}`).is(200)
		a.call("admin", "POST "+link+"/hide", `{"tables":["staff"]}`).is(200)
		a.applyIn("default", file, apply.Request{}).
			is(200, `"change":"unchanged"`, `"field":"expose[orders].filters"`, `{"field":"expose[staff]","state":"hidden"}`)
		require.Equal(t, []string{"2"}, a.QueryText("SELECT id FROM orders"))
		a.call("member", "GET "+tables+"staff/rows", "").is(404)
	})
}

func TestApplyingInOneSpaceDoesNotRepointAnothersConnection(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		file := func(space, place string) string {
			return "connections: [{name: shop, kind: sqlite, url: " + shopFile(t, place) +
				", spaces: [" + space + "], expose: [{table: orders}]}]"
		}
		a.applyIn("default", file("default", "live"), apply.Request{}).is(200)
		a.applyIn("other", file("other", "trial"), apply.Request{Overwrite: true, Force: true}).is(409, "(default)").lacks(".sqlite")
		require.Equal(t, []string{"live"}, a.QueryText("SELECT DISTINCT place FROM orders"))
		a.applyIn("other", file("other", "trial"), apply.Request{ChangeShared: true}).is(200).lacks(".sqlite")
		require.Equal(t, []string{"trial"}, a.QueryText("SELECT DISTINCT place FROM orders"))
	})
}

func TestAProjectsDataComesOnlyFromItsRequest(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, a *api) {
		onServer := filepath.Join(t.TempDir(), "secret.csv")
		require.NoError(t, os.WriteFile(onServer, []byte("n\n7\n"), 0o600))
		send := func(user, path string, names map[string]string, cut int) answer {
			var body bytes.Buffer
			form := multipart.NewWriter(&body)
			request, err := json.Marshal(apply.Request{Files: []apply.File{
				{Name: "p.yaml", Content: "files: [{name: t, path: '" + path + "'}]", Folder: filepath.Dir(onServer), Data: names},
			}})
			require.NoError(t, errors.Join(err, form.WriteField("request", string(request))))
			require.NoError(t, errors.Join(form.WriteField("d/t.csv", "n\n1\n22\n"), form.Close()))
			return a.call(user, "POST "+space+"/apply", body.String()[:body.Len()-cut], "Content-Type", form.FormDataContentType())
		}
		send("", "d/t.csv", nil, 0).is(401)
		send("member", onServer, nil, 0).is(422, "outside the project")
		send("member", "t.csv", map[string]string{"t.csv": onServer}, 0).is(422, "outside the project")
		send("member", "secret.csv", nil, 0).is(422, "has no file")
		send("member", "apply.go", nil, 0).is(422, "has no file")
		send("member", "d/t.csv", nil, 70).is(422, "cut short")
		a.call("member", "GET "+tables+"t", "").is(404)
		send("member", "./d/t.csv", nil, 0).is(200, `"change":"created"`)
		require.Equal(t, []string{"1", "22"}, a.QueryText("SELECT n FROM t ORDER BY n"))

		a.call("outsider", "GET "+space+"/definitions", "").is(404)
		a.call("member", "GET "+space+"/definitions", "").is(200, "left out: t")
	})
}
