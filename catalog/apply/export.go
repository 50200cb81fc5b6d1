package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/apply/section"
	"github.com/vintage-data/vintage/internal/core"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/load"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store/applied"
)

// Export is a space's definitions as a project.
type Export struct {
	// Files are named by their paths in the project's folder.
	Files []File `json:"files"`
	// Omitted says what the files leave out, and why.
	Omitted []string `json:"omitted,omitempty"`
}

// Definitions returns a file for each definition in use that the caller may read. Applying them to the same space
// changes nothing. They have no credentials and no rows, and so no imported table.
func (a *Applier) Definitions(ctx context.Context, who access.Principal, space string) (export Export, err error) {
	who = authz.Reading(who)
	scope := &section.Scope{Core: (*core.Catalog)(a.cat).Parts(), Who: who}
	if scope.Space, err = scope.Core.Access.Enter(ctx, who, space); err != nil {
		return export, err
	}
	// The lock makes them the definitions of one moment.
	err = scope.Core.Meta.Lock(ctx, scope.Space, func(ctx context.Context) error {
		if scope.Records, err = applied.Load(ctx, scope.Core.Meta.DB, scope.Space); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(a.sections)) {
			files, err := exportSection(ctx, scope, a.sections[name])
			if err != nil {
				return err
			}
			export.Files = append(export.Files, files...)
		}
		return noteImported(ctx, scope)
	})
	export.Omitted = scope.Omitted
	return export, err
}

func noteImported(ctx context.Context, scope *section.Scope) error {
	tables, err := section.All(func(page catalog.Paging) (catalog.Page[catalog.Table], error) {
		return scope.Core.Definitions.Tables(ctx, scope.Who, scope.Space, catalog.TableFilter{Origin: load.Origin}, page)
	})
	var names []string
	for _, table := range tables {
		if !table.Buildable {
			names = append(names, table.Name)
		}
	}
	if names != nil {
		scope.Omitted = append(scope.Omitted,
			"imported tables are rows and not definitions, so these are left out: "+strings.Join(names, ", "))
	}
	return err
}

func exportSection(ctx context.Context, scope *section.Scope, spec *section.Spec) (files []File, _ error) {
	if spec.Export == nil {
		return nil, nil
	}
	items, err := spec.Export(ctx, scope)
	if err != nil {
		return nil, err
	}
	uses := map[string]int{}
	for _, item := range items {
		data, err := json.Marshal(item)
		if err != nil {
			return nil, err
		}
		tokens := json.NewDecoder(bytes.NewReader(data))
		tokens.UseNumber()
		node, err := nodeFrom(tokens)
		if err != nil {
			return nil, err
		}
		name := naming.Name(fieldIn(node, "name").Value)
		for _, exposure := range fieldIn(node, applied.Exposures).Content {
			restoreVariables(scope, applied.Exposures, fieldIn(exposure, "as").Value, exposure)
		}
		restoreVariables(scope, spec.Name, fieldIn(node, "name").Value, node)
		if uses[name]++; uses[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, uses[name])
		}
		file, err := fileOf(spec.Name, name, node)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// restoreVariables puts back the variables that a definition's values came from, as those may be secret. A value that has been
// changed since is written as it is, unless it is a connection's option. So is a name, by which other definitions refer to it.
func restoreVariables(scope *section.Scope, sectionName, name string, definition *yaml.Node) {
	record, found := scope.Records.Get(sectionName, name)
	if !found {
		record, _ = scope.Records.Get(sectionName, naming.Name(name))
	}
	var variables []applied.Variable
	_ = json.Unmarshal([]byte(record.Variables), &variables) // With no record there are none.
	var visit func(node *yaml.Node, field string)
	visit = func(node *yaml.Node, field string) {
		for i, child := range node.Content {
			if node.Kind == yaml.SequenceNode {
				visit(child, field+"[]")
			} else if i%2 == 1 {
				visit(child, fault.Path(field, node.Content[i-1].Value))
			}
		}
		at := slices.IndexFunc(variables, func(v applied.Variable) bool {
			return v.Field == field && (strings.HasPrefix(field, "options.") || v.Digest == record.DigestOf(unescape(node.Value)))
		})
		if at >= 0 && node.Kind == yaml.ScalarNode && field != "name" && field != "as" {
			*node = *textNode(variables[at].Written)
		}
	}
	visit(definition, "")
}

// fieldIn returns a field of a mapping, or a node that is part of nothing.
func fieldIn(mapping *yaml.Node, name string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[1]
		}
	}
	return &yaml.Node{}
}

func fileOf(sectionName, name string, definition *yaml.Node) (File, error) {
	if sectionName == derivedSection && fieldIn(definition, "name").Value == name {
		if content, exact := asSQL(definition); exact {
			return File{Name: sectionName + "/" + name + ".sql", Content: content}, nil
		}
	}
	definition.Style = 0
	list := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{definition}}
	content, err := encodeYAML(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{textNode(sectionName), list}})
	return File{Name: sectionName + "/" + name + ".yaml", Content: content}, err
}

// asSQL returns a derived table as a .sql file, and tells whether that would be read as the same definition.
func asSQL(definition *yaml.Node) (content string, exact bool) {
	fields := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(definition.Content, 2) {
		if pair[0].Value != "name" && pair[0].Value != "sql" {
			fields.Content = append(fields.Content, pair...)
		}
	}
	header, err := encodeYAML(fields)
	sql := fieldIn(definition, "sql").Value
	exact = err == nil && len(fields.Content) > 0 && !strings.Contains(header, "*/") &&
		!strings.Contains(sql, "\r\n") && strings.TrimLeft(sql, " \t\n") == sql
	return "/*\n" + header + "*/\n" + sql, exact
}

func encodeYAML(node *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	// A block of lines cannot keep white space at its ends, nor every kind of line break.
	if strings.TrimSpace(text) != strings.TrimSuffix(text, "\n") || text == "\n" || strings.ContainsAny(text, "\r\u0085\u2028\u2029") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// nodeFrom reads one JSON value, and keeps the order of its fields. A short list or object goes on one line.
func nodeFrom(tokens *json.Decoder) (*yaml.Node, error) {
	const lineBytes = 100
	start := tokens.InputOffset()
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	switch token := token.(type) {
	case string:
		return textNode(escape(token)), nil
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}, nil
	case bool, json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}, nil
	case json.Delim:
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
	}
	for tokens.More() {
		if node.Kind == yaml.MappingNode {
			key, err := tokens.Token()
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, textNode(fmt.Sprint(key)))
		}
		child, err := nodeFrom(tokens)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
		if child.Kind == yaml.MappingNode || strings.Contains(child.Value, "\n") || tokens.InputOffset()-start > lineBytes {
			node.Style = 0
		}
	}
	_, err = tokens.Token()
	return node, err
}
