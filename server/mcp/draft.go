package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/model"
	"github.com/vintage-data/vintage/server/client"
)

const saveDraftDescription = `Keep a definition as a draft, and check it. No table changes until a person accepts it at review_url.
To change a table, start from the definition that describe_table gives, with its base_revision. A body, by origin:
model: {"name": "sales", "description": "...", "grain": "one row per order line",
  "sources": [{"alias": "l", "table": "lines"},
    {"alias": "o", "table": "orders", "parent": "l", "join": "inner", "condition": "o.id = l.order_id"}],
  "columns": [{"name": "id", "expr": "l.id", "key": true}, {"name": "amount", "expr": "l.price * l.quantity"}], "filters": ["o.paid"],
  "measures": [{"name": "revenue", "expr": "amount", "aggregate": "sum"}]}
view: as a model, with no grain or measures. It is not stored.
rollup, of a model that has "published": true:
  {"name": "by_town", "model": "sales", "dimensions": [{"name": "town"}], "measures": [{"name": "revenue"}]}
derived: {"name": "large_orders", "sql": "SELECT ...", "key": ["id"]}`

func (t tools) addDrafting(s *sdk.Server) {
	add(t, s, &sdk.Tool{Name: "save_draft", Annotations: drafts(), Description: saveDraftDescription}, t.saveDraft)
	add(t, s, &sdk.Tool{
		Name: "preview_draft", Annotations: drafts(), Description: "Run a draft against the current tables, and give its first rows.",
	}, t.previewDraft)
	add(t, s, &sdk.Tool{
		Name: "plan", Annotations: drafts(),
		Description: "Build drafts, and all that reads them, beside the current tables, and report which rows and totals would change. " +
			"Nothing current changes. query and measure take the plan's id, and a person can promote it at review_url.",
	}, t.plan)
}

// reviewURL is the console's page of a plan, or under "drafts" that of a draft.
func (t tools) reviewURL(path ...string) string {
	return t.baseURL + "/console" + strings.TrimPrefix(t.api.SpacePath(append([]string{"review"}, path...)...), client.Path())
}

type saveDraftArguments struct {
	Origin   string         `json:"origin" jsonschema:"model, view, rollup or derived."`
	Body     definitionBody `json:"body" jsonschema:"The definition."`
	Base     int            `json:"base_revision,omitempty" jsonschema:"To change a table: the revision that describe_table gave."`
	Draft    string         `json:"draft,omitempty" jsonschema:"The id of a draft to replace. Without it, a new one is made."`
	Revision int            `json:"revision,omitempty" jsonschema:"With draft: the revision that save_draft last gave for it."`
}

// definitionBody is any object, with its numbers as they were written. Its origin checks it.
type definitionBody map[string]any

func (b *definitionBody) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(b))
}

type savedDraft struct {
	Draft     string `json:"draft"`
	Revision  int    `json:"revision"`
	ReviewURL string `json:"review_url"`
	// Replaces is set if saving it would change a table that exists.
	Replaces string `json:"replaces,omitempty"`
	Valid    bool   `json:"valid"`
	Problem  string `json:"problem,omitempty"`
	extent
	catalog.Shape
}

func (t tools) saveDraft(ctx context.Context, in saveDraftArguments) (saved savedDraft, err error) {
	if !slices.Contains([]string{model.OriginModel, model.OriginView, model.OriginRollup, model.OriginDerived}, in.Origin) {
		return saved, errors.New("origin: must be model, view, rollup or derived")
	}
	def, method, path := catalog.Definition{Origin: in.Origin, Base: in.Base}, http.MethodPost, t.api.SpacePath("drafts")
	if in.Draft != "" {
		if in.Revision == 0 {
			return saved, errors.New("revision: give the draft's, so that a person's later edits to it are not lost")
		}
		def.Revision, method, path = in.Revision, http.MethodPut, t.api.SpacePath("drafts", in.Draft)
	}
	if def.Body, err = encode(in.Body); err != nil {
		return saved, err
	}
	draft, err := client.Call[catalog.Draft](ctx, t.api, method, path, def)
	if err != nil {
		return saved, err
	}
	saved = savedDraft{Draft: draft.ID, Revision: draft.Revision, ReviewURL: t.reviewURL("drafts", draft.ID)}
	if draft.Base > 0 {
		saved.Replaces = draft.Name
	}
	// The draft is kept by now, so the agent gets its id however the check ends.
	def = catalog.Definition{Origin: def.Origin, Body: def.Body}
	saved.Shape, err = client.Call[catalog.Shape](ctx, t.api, http.MethodPost, t.api.SpacePath("describe"), def)
	if saved.Valid = err == nil; err != nil {
		saved.Problem = err.Error()
	}
	if !fit(new(budget(maxResultBytes)), &saved.Columns) {
		saved.leaveOut("It has more columns than fit.")
	}
	return saved, nil
}

type previewArguments struct {
	Draft string `json:"draft" jsonschema:"The id that save_draft gave."`
	limited
}

type previewedDraft struct {
	rows
	Warnings  []string `json:"warnings,omitempty"`
	ReviewURL string   `json:"review_url"`
}

func (t tools) previewDraft(ctx context.Context, in previewArguments) (previewedDraft, error) {
	path := t.api.SpacePath("drafts", in.Draft, "preview") + "?limit=" + strconv.Itoa(in.most())
	sample, err := client.Call[struct {
		Items    []json.RawMessage
		Partial  bool
		Warnings []string
	}](ctx, t.api, http.MethodPost, path, nil)
	previewed := previewedDraft{rows{Rows: sample.Items}, sample.Warnings, t.reviewURL("drafts", in.Draft)}
	if !fit(new(budget(maxResultBytes)), &previewed.Rows) || sample.Partial {
		previewed.leaveOutRest()
	}
	return previewed, err
}

type planArguments struct {
	Drafts []string `json:"drafts" jsonschema:"The ids that save_draft gave. The drafts may read one another."`
}

type madePlan struct {
	extent
	catalog.Plan
	ReviewURL string `json:"review_url"`
}

func (t tools) plan(ctx context.Context, in planArguments) (made madePlan, err error) {
	made.Plan, err = client.Call[catalog.Plan](ctx, t.api, http.MethodPost, t.api.SpacePath("plans"), catalog.PlanRequest{Drafts: in.Drafts})
	made.ReviewURL = t.reviewURL(made.ID)
	if new(budget(maxResultBytes)).take(made.Tables) {
		return made, err
	}
	for i := range made.Tables {
		made.Tables[i].Samples, made.Tables[i].Definition = nil, nil
	}
	made.leaveOut("The report is too long to have sample rows, or the changes to definitions.")
	if !fit(new(budget(maxResultBytes)), &made.Tables) {
		made.leaveOut("It affects more tables than these: vintage plans show " + made.ID + " lists them all.")
	}
	return made, err
}
