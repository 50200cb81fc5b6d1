package compat

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/check/enginetest"
)

const module = "github.com/vintage-data/vintage/"

func TestTheGoAPIIsAsRecorded(t *testing.T) {
	var promises []string
	// A host knows these types by their aliases in package catalog.
	aliases := strings.NewReplacer("internal/fault.Fault", "catalog.Fault", "internal/store/paging.Page", "catalog.Page",
		"catalog/catalogtype.", "catalog.", "catalog/catalogtype:", "catalog:")
	packages := map[string]*types.Package{}
	for _, pkg := range publicPackages(t) {
		packages[pkg.Name()] = pkg
		for _, promise := range describe(pkg) {
			promises = append(promises, aliases.Replace(promise))
		}
	}
	for _, name := range packages["catalogtype"].Scope().Names() {
		if token.IsExported(name) {
			assert.NotNil(t, packages["catalog"].Scope().Lookup(name), "package catalog has no alias for %s", name)
		}
	}
	for _, promise := range promises {
		assert.NotRegexp(t, `\binternal/`, promise, "a host cannot name this type")
	}
	if !t.Failed() {
		Keeps(t, "go.txt", promises)
	}
}

func TestAChangeThatBreaksAProgramLosesALine(t *testing.T) {
	const before = `
		const Most = 10
		type Config struct{ Name string ` + "`json:\"name\"`" + ` }
		func (Config) Valid() bool { return true }
		type Ref struct{ ID int }
		type Driver interface{ Ping() error }
		type Page[T any] struct{ Items []T }
		func Open(path string) error { return nil }`
	promised := describe(compile(t, before))
	for change, breaks := range map[[2]string]bool{
		{"path string", "folder string"}:              false,
		{"Items []T", "Items []T; Next string"}:       false,
		{"func Open", "func Close() {}\nfunc Open"}:   false,
		{"path string", "path string, more ...int"}:   true,
		{"func Open", "func open"}:                    true,
		{"Most = 10", "Most = 9"}:                     true,
		{`"name"`, `"title"`}:                         true,
		{"Name string", "Tags []string; Name string"}: false,
		{"ID int", "ID int; Tags []string"}:           true,
		{"(Config)", "(*Config)"}:                     true,
		{"Ping() error", "Ping() error; Close()"}:     true,
		{"T any", "T comparable"}:                     true,
	} {
		lost := lacking(describe(compile(t, strings.Replace(before, change[0], change[1], 1))), promised)
		require.Equal(t, breaks, len(lost) > 0, "%q loses %q", change, lost)
	}
}

func compile(t *testing.T, source string) *types.Package {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p\n"+source, 0)
	require.NoError(t, err)
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	require.NoError(t, err)
	return pkg
}

// publicPackages loads, as the compiler sees them, those that another module can import.
func publicPackages(t *testing.T) (public []*types.Package) {
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Export}}{{end}}`,
		"./warehouse/...", "./catalog/...", "./connector/...", "./model/...", "./managed/...", "./release/...", "./server/...")
	list.Dir, list.Stderr = enginetest.Checkout, t.Output()
	listed, err := list.Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listed)) {
		path, export, _ := strings.Cut(strings.TrimSpace(line), " ")
		if export == "" || strings.Contains(path+"/", "/internal/") {
			continue
		}
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(export) }).Import(path)
		require.NoError(t, err)
		public = append(public, pkg)
	}
	return public
}

// describe writes a line for each thing that a program can rely on. An addition changes no line.
func describe(pkg *types.Package) (lines []string) {
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimSpace(strings.TrimPrefix(pkg.Path(), module)+": "+fmt.Sprintf(format, args...)))
	}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			add("const %s %s = %s", name, written(object.Type()), object.Val().ExactString())
		case *types.Var:
			add("var %s %s", name, written(object.Type()))
		case *types.Func:
			add("func %s%s", name, signature(object))
		case *types.TypeName:
			describeType(object, add)
		}
	}
	return lines
}

// describeType looks through an alias, since what it stands for is promised too.
func describeType(object *types.TypeName, add func(string, ...any)) {
	name, t := object.Name(), types.Unalias(object.Type())
	heading := name + typeParams(object.Type().(interface{ TypeParams() *types.TypeParamList }).TypeParams())
	switch under := t.Underlying().(type) {
	case *types.Struct:
		add("type %s struct", heading)
		for i := range under.NumFields() {
			if field := under.Field(i); field.Exported() {
				add("field %s.%s %s %s", name, field.Name(), written(field.Type()), reflect.StructTag(under.Tag(i)).Get("json"))
			}
		}
	case *types.Interface:
		// One line has every method, since adding one breaks those who implement it.
		var methods []string
		for method := range under.Methods() {
			if method.Exported() {
				methods = append(methods, method.Name()+signature(method))
			}
		}
		add("type %s interface{%s}", heading, strings.Join(methods, "; "))
		return
	default:
		add("type %s %s", heading, written(under))
	}
	// Other structs must stay free to gain a slice or a function.
	if types.Comparable(t) && slices.Contains([]string{"Ref", "Name", "TableName", "Type", "Value"}, name) {
		add("type %s is comparable", name)
	}
	for receiver, set := range map[string]*types.MethodSet{name: types.NewMethodSet(t), "*" + name: types.NewMethodSet(types.NewPointer(t))} {
		for method := range set.Methods() {
			if method.Obj().Exported() && (receiver == name || types.NewMethodSet(t).Lookup(nil, method.Obj().Name()) == nil) {
				add("method (%s) %s%s", receiver, method.Obj().Name(), signature(method.Obj().(*types.Func)))
			}
		}
	}
}

func typeParams(list *types.TypeParamList) string {
	var params []string
	for param := range list.TypeParams() {
		params = append(params, param.Obj().Name()+" "+written(param.Constraint()))
	}
	if params == nil {
		return ""
	}
	return "[" + strings.Join(params, ", ") + "]"
}

func signature(f *types.Func) string {
	s := f.Signature()
	return typeParams(s.TypeParams()) + strings.TrimPrefix(written(s), "func")
}

// written leaves out the names of parameters. It gives the whole path of a package of this module.
func written(t types.Type) string {
	if s, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	}
	return types.TypeString(t, func(pkg *types.Package) string { return strings.TrimPrefix(pkg.Path(), module) })
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range tuple.Variables() {
		vars = append(vars, types.NewParam(token.NoPos, nil, "", v.Type()))
	}
	return types.NewTuple(vars...)
}
