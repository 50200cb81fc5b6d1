package apply

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const derivedSection = "derived"

// sqlHeader matches the comment that leads a file, after any line comments. A */ before a digit does not end it,
// since a schedule such as */15 has one.
var sqlHeader = regexp.MustCompile(`^((?:\s|--[^\n]*\n)*)/\*((?s:.*?))\*/(?:$|(\D))`)

// readSQL reads a file as the derived table of its name.
func (r *reader) readSQL(file *File) {
	spec := r.sections[derivedSection]
	if spec == nil && !r.skipOthers {
		r.faults.Add(file.Name, "a .sql file is a derived table, and the sections here are only %s", r.sectionNames())
	}
	if spec == nil || spec.Ignored {
		return
	}
	text := strings.ReplaceAll(file.Content, "\r\n", "\n")
	fields, start := r.readHeader(file, text)
	if fields == nil {
		return
	}
	sql := strings.TrimLeft(text[start:], " \t\n")
	add := func(name, value string, line int) {
		for pair := range slices.Chunk(fields.Content, 2) {
			if pair[0].Value == name {
				r.faults.Add(fmt.Sprintf("%s:%d", file.Name, pair[0].Line),
					"the file itself gives the %s: take it out of the comment", name)
				return
			}
		}
		for _, text := range []string{name, value} {
			fields.Content = append(fields.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: line})
		}
	}
	base := filepath.Base(file.Name)
	add("name", escape(strings.TrimSuffix(base, path.Ext(base))), 1)
	add("sql", sql, 1+strings.Count(text[:len(text)-len(sql)], "\n"))
	r.readEntry(&entry{section: spec, file: file}, fields)
}

// readHeader returns the fields in the leading comment, and where the SQL starts. They are nil after a fault.
func (r *reader) readHeader(file *File, text string) (fields *yaml.Node, start int) {
	at := sqlHeader.FindStringSubmatchIndex(text)
	if at == nil || !strings.Contains(text[at[4]:at[5]], ":") {
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1}, 0
	}
	// Blank lines in place of what comes before keep the lines' numbers.
	header := strings.Repeat("\n", strings.Count(text[:at[4]], "\n")) + text[at[4]:at[5]]
	const advice = "the leading comment holds the table's fields, such as key: [id], so write any other comment with --"
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(header), &document); err != nil {
		where, cause := syntaxError(file.Name, err)
		r.faults.Add(where, "this is not YAML: %s; %s", cause, advice)
		return nil, 0
	}
	switch {
	case len(document.Content) == 0:
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1}, at[5] + len("*/")
	case document.Content[0].Kind != yaml.MappingNode:
		r.faults.Add(fmt.Sprintf("%s:%d", file.Name, document.Content[0].Line), advice)
		return nil, 0
	}
	return document.Content[0], at[5] + len("*/")
}
