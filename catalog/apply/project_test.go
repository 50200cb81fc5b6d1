package apply_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/apply"
	"github.com/vintage-data/vintage/model"
)

// folder has a project's files by their paths.
type folder map[string]string

func (files folder) read(name string, env map[string]string) (apply.Project, error) {
	fsys := fstest.MapFS{}
	for path, content := range files {
		fsys[path] = &fstest.MapFile{Data: []byte(content)}
	}
	return apply.Reader{Env: func(name string) (string, bool) {
		value, set := env[name]
		return value, set
	}}.FS(fsys, name)
}

// from applies a folder of the given name, in place of the text.
func (f *fixture) from(name string, files folder) option {
	project, err := files.read(name, f.env)
	require.NoError(f.t, err)
	return func(_ *access.Principal, r *apply.Request) {
		r.Files, r.Env, r.Data = project.Files, project.Env, project.Data
	}
}

func TestAFolderIsReadWithoutItsDataAndHiddenFiles(t *testing.T) {
	t.Parallel()
	project, err := folder{
		"a.yml": "files: [{name: rows, path: '${DIR}/rows.json'}]", "data/rows.json": `[{"n": "${UNUSED}"}]`,
		"deep/er/b.JSON":   `{"files": [{"name": "near", "path": "near.csv"}, {"name": "far", "path": "far.csv"}]}`,
		"deep/er/near.csv": "n", "far.csv": "n", "c.sql": "SELECT 1", "notes.md": "", "empty.yaml": "# nothing yet",
		".git/x.json": "{", ".schema.json": "{",
	}.read("p", map[string]string{"DIR": "data", "UNUSED": "x"})
	require.NoError(t, err)
	var names []string
	for _, file := range project.Files {
		names = append(names, file.Name)
	}
	require.Equal(t, []string{"p/a.yml", "p/c.sql", "p/deep/er/b.JSON", "p/empty.yaml"}, names)
	require.Equal(t, []string{"data/rows.json", "deep/er/near.csv", "far.csv"}, project.DataFiles())
	require.Equal(t, map[string]string{"DIR": "data"}, project.Env)
}

func TestNoPathLeadsOutOfAProject(t *testing.T) {
	t.Parallel()
	outer := t.TempDir()
	dir, secret := filepath.Join(outer, "p"), filepath.Join(outer, "secret.csv")
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(secret, []byte("n\n1\n"), 0o600))
	require.NoError(t, os.Symlink(secret, filepath.Join(dir, "link.csv")))
	require.NoError(t, os.Symlink("..", filepath.Join(dir, "up")))
	for path, message := range map[string]string{
		"../secret.csv": "outside the project", secret: "outside the project", "link.csv": "escapes", "up/secret.csv": "escapes",
		"none.csv": "has no file", ".": "not a plain file", "": "is needed",
	} {
		file := filepath.Join(dir, "p.yaml")
		require.NoError(t, os.WriteFile(file, []byte("files: [{name: t, path: '"+path+"'}]"), 0o600))
		for _, given := range []string{dir, file} {
			_, err := apply.Reader{}.Paths(given)
			require.ErrorContains(t, err, "p.yaml:1: files[0].path: ")
			require.ErrorContains(t, err, message)
		}
	}
	_, err := folder{"x/p.yaml": "files: [{name: t, path: t.csv}]", "x/t.csv": "", "t.csv": ""}.read("p", nil)
	require.ErrorContains(t, err, "could be x/t.csv or t.csv")
}

func derivedIn(content string, env map[string]string) (model.Derived, error) {
	project := apply.Project{Files: []apply.File{{Name: "m/t.sql", Content: content}}, Env: env}
	entries, err := apply.Entries[model.Derived](project, "derived")
	if err != nil {
		return model.Derived{}, err
	}
	return entries[0].Value, nil
}

func TestASQLFileHasItsFieldsInALeadingComment(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]model.Derived{
		"SELECT 1 /* key: [n] */":                           {SQL: "SELECT 1 /* key: [n] */"},
		"/* Just a note. */ SELECT 1":                       {SQL: "/* Just a note. */ SELECT 1"},
		"/* private: true */SELECT 1":                       {SQL: "SELECT 1", Private: true},
		"-- A note.\r\n/*\r\nkey: [n]\r\n*/\r\nSELECT\r\n1": {SQL: "SELECT\n1", Key: []string{"n"}},
		"/*\nschedule: 0 */2 * * *\n*/\nSELECT 1":           {SQL: "SELECT 1", Schedule: "0 */2 * * *"},
	} {
		got, err := derivedIn(content, nil)
		require.NoError(t, err)
		want.Name = "t"
		require.Equal(t, want, got)
	}
	for content, message := range map[string]string{
		"\n/*\nkey: [n]\nprivat: true\n*/ SELECT 1": "m/t.sql:4: privat: unknown field",
		"/* private:true */ SELECT 1":               "m/t.sql:1: the leading comment holds the table's fields",
		"/*\nkey: [n\n*/ SELECT 1":                  "this is not YAML",
		"/* name: other */ SELECT 1":                "the file itself gives the name",
	} {
		_, err := derivedIn(content, nil)
		require.ErrorContains(t, err, message)
	}
}

func TestAVariableStaysAValue(t *testing.T) {
	t.Parallel()
	env := map[string]string{
		"FIELDS": "x\nprivate: true", "YES": "true", "EMPTY": "", "AGE": "2h", "SECRET": "hunter2", "AGAIN": "${YES}",
		"QUOTE": "x' OR '1'='1", "N": "-5", "COLUMN": "t.n", "CLAUSE": "1 OR true", "SLASH": `x\`, "LINES": "x\nOR true",
	}
	got, err := derivedIn("/*\ndescription: ${FIELDS}\nprivate: ${YES}\nretention: ${EMPTY}\nfresh_within: ${AGE:-1d}\n"+
		"label: ${EMPTY:-a} ${NONE:-b c} ${AGAIN} $${YES} $5\n*/ SELECT 1", env)
	require.NoError(t, err)
	require.Equal(t, model.Derived{
		Name: "t", SQL: "SELECT 1", Description: env["FIELDS"], Private: true, FreshWithin: catalog.Duration(7200e9),
		Label: "a b c ${YES} ${YES} $5",
	}, got)
	for sql, want := range map[string]string{
		"a = '${QUOTE}'": "a = 'x'' OR ''1''=''1'", `"${QUOTE}"`: `"x' OR '1'='1"`, "1-${N}": "1- -5",
		"${COLUMN} > ${NONE:-1 + 1}": "t.n > 1 + 1",
		"1 -- ${LINES} ${NONE}":      "1 -- ${LINES} ${NONE}", "$1, $$a$$, '^a$', '$${YES}', '${2}'": "$1, $$a$$, '^a$', '${YES}', '${2}'",
	} {
		got, err := derivedIn("SELECT "+sql, env)
		require.NoError(t, err)
		require.Equal(t, "SELECT "+want, got.SQL)
	}
	for content, message := range map[string]string{
		"SELECT ${CLAUSE}": "not a number or a name", "SELECT '${SLASH}'": "backslash", "SELECT ${NONE}": "NONE is not set",
		"SELECT ${NONE:-${N}}": "no variable in the default", "SELECT ${NONE-1}": "write ${NONE} or",
		"/* private: ${SECRET} */": "must be true or false", "/* retention: ${SECRET} */": "is not a duration",
	} {
		_, err := derivedIn(content, env)
		require.ErrorContains(t, err, message)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
