package server_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// served has each type of the library that a server holds, by the way that an operation reaches it.
var served = map[string]string{
	"catalog.Catalog": "s.Catalog", "access.Accounts": "s.Accounts", "runner.Runner": "s.Runner", "apply.Applier": "applier",
	"connector.Connections": "s.Connections", "model.Models": "s.Models", "managed.Tables": "s.Managed", "release.Releases": "s.Releases",
}

// unserved has what no operation calls, by the reason.
var unserved = map[string][]string{
	"it is for the program that runs the server": {
		"catalog.Open", "access.OpenAccounts", "connector.Open", "model.Open", "managed.Open", "release.Open", "catalog.RestoreBackup",
		"s.Runner.Run", "s.Runner.Drain", "s.Runner.SendAlerts", "s.Accounts.FirstSignInLink", "catalog.Check",
	},
	"no server runs on a store that needs it":            {"catalog.PreviewRewind", "catalog.Rewind"},
	"every server must then be started with the new key": {"s.Catalog.RotateKey", "s.Catalog.RotateSecretsKey"},
	"doctor does it":                           {"s.Catalog.Damage"},
	"the catalog asks it of its directory":     {"s.Accounts.Principal", "s.Accounts.Group", "s.Accounts.ForgetSpace"},
	"the console calls it for a provider":      {"s.Accounts.SignInWithIdentity"},
	"it reads files, and needs no store":       {"release.VerifyPackage"},
	"import-file and query do it for Go's own": {"file.Import", "connector.Load", "connector.LoadStructs", "catalog.Select", "release.Select"},
	"PostgreSQL's protocol calls it": {
		"s.Catalog.Columns", "s.Catalog.Schemas", "s.Catalog.Snapshot", "s.Releases.Columns", "s.Releases.Schemas",
	},
	"import-package does it":              {"s.Releases.ImportPackage"},
	"apply does it":                       {"s.Catalog.SaveAll", "s.Models.Save", "s.Models.SaveAll"},
	"it is short for a call that has one": {"s.Releases.Create", "s.Connections.Expose", "s.Managed.Records"},
	"build does it":                       {"s.Models.Build"},
	"promote-plan does it for any plan":   {"s.Catalog.Promote"},
	"each origin's create and save do it": {"s.Connections.SaveCapture", "s.Managed.Declare", "s.Managed.Change"},
}

// inspect visits the source of a package, without its tests.
func inspect(t *testing.T, dir string, visit func(ast.Node)) {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	require.NotEmpty(t, names, dir)
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
			require.NoError(t, err)
			for node := range ast.Preorder(file) {
				visit(node)
			}
		}
	}
}

// A capability is an exported function, or method of a served type, that takes a context.
func TestEveryCapabilityHasAnOperation(t *testing.T) {
	t.Parallel()
	called := map[string]bool{}
	inspect(t, ".", func(node ast.Node) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			called[types.ExprString(selector)] = true
		}
	})
	// The middleware that the console shares is given these as arguments.
	asServed := strings.NewReplacer("accounts.", "s.Accounts.", "releases.", "s.Releases.")
	for _, dir := range []string{"internal/auth", "internal/gate"} {
		inspect(t, dir, func(node ast.Node) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				called[asServed.Replace(types.ExprString(selector))] = true
			}
		})
	}

	var missing, excused []string
	for _, dir := range []string{"catalog", "catalog/access", "catalog/runner", "catalog/apply", "connector", "connector/file", "model", "managed", "release"} {
		inspect(t, "../"+dir, func(node ast.Node) {
			f, ok := node.(*ast.FuncDecl)
			if !ok || !f.Name.IsExported() || f.Type.Params.NumFields() == 0 || types.ExprString(f.Type.Params.List[0].Type) != "context.Context" {
				return
			}
			owner := path.Base(dir)
			if f.Recv != nil {
				owner = served[owner+"."+strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")]
			}
			if name := owner + "." + f.Name.Name; owner != "" && !called[name] {
				missing = append(missing, name)
			}
		})
	}
	for _, names := range unserved {
		excused = append(excused, names...)
	}
	assert.ElementsMatch(t, excused, missing, "give each new capability an operation, or a reason in unserved")
}
