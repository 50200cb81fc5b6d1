package plan

import (
	"context"
	"encoding/json"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
)

const kindDrafts = "drafts"

// draftsRequest is a [catalogtype.PlanRequest] with its drafts read.
type draftsRequest struct {
	Definitions []catalogtype.Definition
	// Drafts has the revision of each, by its id.
	Drafts map[string]int
	Force  bool
}

// MakeOfDrafts is [Manager.Make] for some of the caller's drafts, and definitions.
func (m *Manager) MakeOfDrafts(ctx context.Context, who access.Principal, req catalogtype.PlanRequest) (none catalogtype.Plan, _ error) {
	space, err := m.access.Enter(ctx, who, req.Space)
	if err != nil {
		return none, err
	}
	if len(req.Drafts)+len(req.Definitions) == 0 {
		return none, fault.Invalid("drafts", "name at least one draft or definition")
	}
	stored := draftsRequest{Drafts: map[string]int{}, Force: req.Force}
	for _, id := range req.Drafts {
		def, err := m.definitions.DraftToSave(ctx, who, space, id)
		if err != nil {
			return none, err
		}
		stored.Drafts[id], def.Revision = def.Revision, 0
		stored.Definitions = append(stored.Definitions, def)
	}
	stored.Definitions = append(stored.Definitions, req.Definitions...)
	request, err := json.Marshal(stored)
	if err != nil {
		return none, fault.Invalid("definitions", "a body is not JSON")
	}
	return m.Make(ctx, who, space, Change{Kind: kindDrafts, Prepare: func(context.Context, string, Stager) (Save, json.RawMessage, error) {
		return m.saveDrafts(who, space, stored), request, nil
	}})
}

func (m *Manager) replayDrafts(who access.Principal) Replay {
	return func(_ context.Context, space string, request json.RawMessage, _ Stager) (Save, error) {
		var stored draftsRequest
		err := json.Unmarshal(request, &stored)
		return m.saveDrafts(who, space, stored), err
	}
}

func (m *Manager) saveDrafts(who access.Principal, space string, req draftsRequest) Save {
	return func(ctx context.Context) (summary Summary, _ error) {
		for id, revision := range req.Drafts {
			if err := m.definitions.RemoveSavedDraft(ctx, id, revision); err != nil {
				return summary, err
			}
		}
		saved, err := m.definitions.SaveAll(ctx, who, space, req.Definitions, catalogtype.SaveOptions{Force: req.Force})
		for _, s := range saved {
			for _, warning := range s.Warnings {
				summary.Notes = append(summary.Notes, s.Table.Name+": "+warning)
			}
		}
		return summary, err
	}
}
