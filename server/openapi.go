package server

import (
	"cmp"
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

const schemaRef = "#/components/schemas/"

func apiConfig(schemaPrefix string) huma.Config {
	cfg := huma.DefaultConfig("Vintage", "1")
	cfg.Info.Description = "Takes data from its sources to releases that never change. Replies may gain fields, and lists page by cursor."
	cfg.DocsPath = "" // That page loads its scripts from elsewhere.
	cfg.SchemasPath, cfg.CreateHooks = "", nil
	cfg.Components.Schemas = huma.NewMapRegistry(schemaRef, func(t reflect.Type, hint string) string {
		return schemaPrefix + schemaName(t, hint)
	})
	cfg.Formats = map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat}
	cfg.DefaultFormat = "application/json"
	cfg.Transformers = append(cfg.Transformers, finishProblem)
	cfg.Components.SecuritySchemes = map[string]*huma.SecurityScheme{bearer: {Type: "http", Scheme: "bearer"}}
	return cfg
}

// schemaNames renames the types whose names are unclear without their package.
var schemaNames = map[string]string{
	"apply.Export": "ExportedDefinitions", "apply.File": "ApplyFile", "apply.Request": "ApplyBody", "apply.Result": "ApplyResult",
	"catalogtype.Amendment": "TableAmendment", "catalogtype.Definition": "TableDefinition", "catalogtype.Saved": "SavedTable",
	"connector.Definition": "ConnectionDefinition", "connector.Discovered": "SourceTable", "connector.ForeignKey": "SourceForeignKey",
	"connector.Hidden": "HiddenTable", "connector.Status": "ConnectionStatus", "connector.TableName": "SourceTableName",
	"file.Progress":    "ImportProgress",
	"managed.Addition": "RecordAddition", "managed.Change": "RecordChange", "managed.Column": "ManagedColumn",
	"managed.Reference":   "ManagedReference",
	"managed.Declaration": "ManagedDeclaration", "managed.Edit": "RecordEdit", "managed.Imported": "ImportedRecords",
	"managed.Retraction": "RecordRetraction", "managed.Revision": "RecordRevision", "managed.Table": "ManagedTable",
	"managed.Template": "ManagedTemplate",
	"model.Check":      "ModelCheck", "model.Column": "ModelColumn", "model.Preview": "ModelPreview", "model.Source": "ModelSource",
	"model.Suggestion":  "JoinSuggestion",
	"release.Candidate": "MemberCandidate", "release.Check": "DigestCheck", "release.Definition": "DatasetDefinition",
	"release.Link": "DatasetLink", "release.Member": "DatasetMember", "release.Metadata": "DatasetMetadata",
	"release.Opening": "TableOpening", "release.Share": "DatasetShare", "release.Skipped": "SkippedTable",
}

var packagePath = regexp.MustCompile(`[^\[]*/`)

// schemaName is the name that a generated client gives to a type.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return nameOf(path.Base(t.PkgPath()) + "." + packagePath.ReplaceAllString(cmp.Or(t.Name(), hint), ""))
}

// nameOf takes a name such as paging.Page[model.Defined[model.View]], and gives DefinedViewPage.
func nameOf(qualified string) string {
	outer, inner, generic := strings.Cut(strings.TrimRight(qualified, "]"), "[")
	name := outer[strings.LastIndexByte(outer, '.')+1:]
	switch {
	case generic && name == "Page":
		return nameOf(inner) + name
	case generic:
		return name + nameOf(inner)
	case name == "":
		return ""
	}
	return cmp.Or(schemaNames[outer], strings.ToUpper(name[:1])+name[1:])
}

// finishDocument marks every list as not nullable, which [jsonFormat] ensures. It also allows unknown
// fields in the objects that appear only in replies, so that replies can gain fields.
func finishDocument(document *huma.OpenAPI) {
	schemas := document.Components.Schemas.Map()
	inRequests := map[*huma.Schema]bool{}
	var mark func(*huma.Schema)
	mark = func(s *huma.Schema) {
		if s != nil && !inRequests[s] {
			inRequests[s] = true
			mark(schemas[strings.TrimPrefix(s.Ref, schemaRef)])
			mark(s.Items)
			for _, property := range s.Properties {
				mark(property)
			}
		}
	}
	for _, item := range document.Paths {
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op == nil {
				continue
			}
			if op.RequestBody != nil && op.RequestBody.Content["application/json"] != nil {
				mark(op.RequestBody.Content["application/json"].Schema)
			}
			for _, p := range op.Parameters {
				p.Schema.Nullable = false
			}
		}
	}
	for _, s := range schemas {
		if !inRequests[s] {
			s.AdditionalProperties = nil
		}
		for _, property := range s.Properties {
			for list := property; list != nil && list.Type == huma.TypeArray; list = list.Items {
				list.Nullable = false
			}
		}
	}
}

// object is one row, already encoded.
type object json.RawMessage

func (o object) MarshalJSON() ([]byte, error) { return o, nil }

// Schema implements [huma.SchemaProvider].
func (object) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true}
}
