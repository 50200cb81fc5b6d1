package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

const kindDrafts = "drafts"

// draftsRequest is a [catalogtype.PlanRequest] with its drafts read.
type draftsRequest struct {
	// Definitions start with those of the drafts, in the order of DraftIDs.
	Definitions []catalogtype.Definition
	DraftIDs    []string
	// Drafts has the revision of each, by its id.
	Drafts  map[string]int
	Force   bool
	Private map[string]bool
}

// draftsRequest is zero for a plan of another kind, or one that has been promoted.
func (p *plan) draftsRequest() (req draftsRequest, _ error) {
	if p.Kind != kindDrafts || !p.open() || p.State == catalogtype.PlanUnfinished {
		return req, nil
	}
	err := json.Unmarshal(p.Request, &req)
	return req, err
}

// repeated is the request of an earlier plan. A draft that has gone stays as it was planned.
func (m *Manager) repeated(ctx context.Context, who access.Principal, space, id string) (req catalogtype.PlanRequest, _ error) {
	p, err := m.find(ctx, who, space, id)
	if err != nil {
		return req, err
	}
	if p.Author != who.ID {
		return req, fault.Forbidden("the plan is %s's", p.Author)
	}
	earlier, err := p.draftsRequest()
	if err != nil || earlier.Definitions == nil {
		return req, cmp.Or(err, fault.Conflict("only an open plan of drafts or definitions can be repeated"))
	}
	now, err := m.draftRevisions(ctx, earlier)
	req.Force, req.Private = earlier.Force, earlier.Private
	for i, def := range earlier.Definitions {
		if i < len(earlier.DraftIDs) && now[earlier.DraftIDs[i]] != 0 {
			req.Drafts = append(req.Drafts, earlier.DraftIDs[i])
		} else {
			req.Definitions = append(req.Definitions, def)
		}
	}
	return req, err
}

// draftRevisions has the present revision of each of a request's drafts that is still there.
func (m *Manager) draftRevisions(ctx context.Context, req draftsRequest) (map[string]int, error) {
	rows, err := store.Query[struct {
		ID       string
		Revision int
	}](ctx, m.db, "SELECT id, revision FROM vintage_drafts WHERE id IN (?)", store.In(req.DraftIDs))
	revisions := map[string]int{}
	for _, row := range rows {
		revisions[row.ID] = row.Revision
	}
	return revisions, err
}

// draftEdited tells whether one of a plan's drafts is no longer as it was planned.
func (m *Manager) draftEdited(ctx context.Context, p *plan) (edited bool, _ error) {
	req, err := p.draftsRequest()
	if err != nil || len(req.DraftIDs) == 0 {
		return false, err
	}
	now, err := m.draftRevisions(ctx, req)
	for id, revision := range now {
		edited = edited || revision != req.Drafts[id]
	}
	return edited, err
}

// MakeOfDrafts is [Manager.Make] for some of the caller's drafts, and definitions.
func (m *Manager) MakeOfDrafts(ctx context.Context, who access.Principal, req catalogtype.PlanRequest) (none catalogtype.Plan, _ error) {
	space, err := m.access.Enter(ctx, who, req.Space)
	if err != nil {
		return none, err
	}
	if req.Again != "" {
		if req, err = m.repeated(ctx, who, space, req.Again); err != nil {
			return none, err
		}
	}
	if len(req.Drafts)+len(req.Definitions) == 0 {
		return none, fault.Invalid("drafts", "name at least one draft or definition")
	}
	stored := draftsRequest{DraftIDs: req.Drafts, Drafts: map[string]int{}, Force: req.Force, Private: req.Private}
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
		if err != nil {
			return summary, err
		}
		for _, name := range slices.Sorted(maps.Keys(req.Private)) {
			note, err := m.setPrivate(ctx, who, catalogtype.Ref{Space: space, Name: name}, req.Private[name])
			if err != nil {
				return summary, err
			}
			summary.Notes = append(summary.Notes, note)
		}
		return summary, nil
	}
}

// setPrivate takes a table from its space, or shares it, and returns a note that says so.
func (m *Manager) setPrivate(ctx context.Context, who access.Principal, ref catalogtype.Ref, private bool) (note string, _ error) {
	if private {
		_, err := m.access.Revoke(ctx, who, catalogtype.KindTable, ref, access.Grant{Space: true})
		return "promoting keeps " + ref.Name + " from the rest of the space", err
	}
	note = "promoting lets everyone in the space read " + ref.Name
	r, _, err := m.access.FindResource(ctx, who, catalogtype.KindTable, ref, access.Manage)
	if err != nil {
		return note, err
	}
	if shared, err := m.access.Shared(ctx, r.ID); err != nil || shared { // The space may have more than read access.
		return note, err
	}
	return note, m.access.SetGrant(ctx, who, r, access.Grant{Space: true, Level: access.Read})
}
