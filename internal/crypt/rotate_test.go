package crypt

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADigestFollowsItsValueThroughRotations(t *testing.T) {
	var key *Key
	var formerSecrets []string
	stored := key.Digest("a", "t")
	for range 3 {
		next := newKey(t)
		formerSecrets = append(formerSecrets, key.DigestSecret())
		before := stored
		stored = KeyChange{From: key, To: next}.Redigest(stored, "t")
		require.NotEqual(t, before, stored)

		var err error
		key, err = next.After(formerSecrets...)
		require.NoError(t, err)
		require.Equal(t, stored, key.Digest("a", "t"))
		require.True(t, key.Same(next))
	}
}

// keyedCalls counts, for each package, the calls that seal or digest something under one of a store's keys.
// The comments say what converts each when that key is rotated.
var keyedCalls = map[string]int{
	"connector":              1, // Connections.rotateSecretsKey
	"internal/apply/section": 1, // applied.RotateSecretsKey
	"internal/core/alert":    1, // Manager.RotateSecretsKey
	"internal/core/load":     2, // nothing: an import has a key of its own, which is a sealed column
	"internal/core/meta":     1, // Store.SaveKeyCheck
	"internal/core/plan":     1, // Manager.RotateKey
	"internal/store":         2, // store.Reseal, for each type that has a Requote method
	"internal/store/forms":   1, // nothing: the key comes from the browser
	"managed":                5, // Tables.rotateKey, and nothing for a preview's fingerprint
}

// A value that a rotation passed over would be lost with the former key, so this reads the source for all that use a key.
func TestRotationKnowsAllThatIsSealedOrDigested(t *testing.T) {
	calls, quoting, resealed := map[string]int{}, []string{}, []string{}
	eachSourceFile(t, func(folder string, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv != nil && node.Name.Name == "Requote" {
					quoting = append(quoting, file.Name.Name+"."+strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*"))
				}
			case *ast.IndexExpr:
				if name := types.ExprString(node.Index); types.ExprString(node.X) == "store.Reseal" {
					if !strings.Contains(name, ".") {
						name = file.Name.Name + "." + name
					}
					resealed = append(resealed, name)
				}
			case *ast.SelectorExpr:
				if node.Sel.Name == "Seal" || node.Sel.Name == "SealText" {
					calls[folder]++
				}
			case *ast.CallExpr:
				// A digest of rows takes a context.
				if strings.HasSuffix(types.ExprString(node.Fun), ".Digest") && len(node.Args) == 2 && types.ExprString(node.Args[0]) != "ctx" {
					calls[folder]++
				}
			}
			return true
		})
	})
	require.NotEmpty(t, quoting)
	require.ElementsMatch(t, quoting, resealed, "call store.Reseal for each row that has a Requote method, in its module's RotateKey")
	require.Equal(t, keyedCalls, calls, "convert the value in its module's RotateKey or RotateSecretsKey, and then count it in keyedCalls")
}

// eachSourceFile visits the module's Go files, other than tests and this package's.
func eachSourceFile(t *testing.T, visit func(folder string, file *ast.File)) {
	module := os.DirFS("../..")
	require.NoError(t, fs.WalkDir(module, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || path.Dir(name) == "internal/crypt" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, parser.SkipObjectResolution)
		if err == nil {
			visit(path.Dir(name), file)
		}
		return err
	}))
}
