package console

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/release"
)

// memberState is a table that is in the dataset, or was in the chosen release, or both.
type memberState struct {
	Table string
	// Member is nil for a table that has left, and Drift before the first release.
	Member *release.Member
	Drift  *release.Drift
}

func (c *console) showDataset(v datasetVisit) error {
	page := struct {
		datasetVisit
		Members  []memberState
		Releases []option
		Against  string
	}{datasetVisit: v, Against: cmp.Or(v.Query("against"), strconv.Itoa(v.Dataset.Latest))}
	var drifts []release.Drift
	var err error
	if v.Dataset.Latest > 0 {
		if page.Releases, err = v.releaseChoices(); err != nil {
			return err
		}
		if drifts, err = c.Releases.Drift(v.ctx, v.Who, v.releaseNamed(page.Against)); err != nil {
			return err
		}
	}
	page.Members = memberStates(v.Dataset.Members, drifts)
	return v.show("dataset", page)
}

func memberStates(members []release.Member, drifts []release.Drift) (states []memberState) {
	for _, member := range members {
		states = append(states, memberState{Table: member.Table, Member: &member})
	}
	for _, drift := range drifts {
		// A new table may have taken the name of one that has left.
		at := slices.IndexFunc(members, func(m release.Member) bool {
			return m.Table == drift.Table && (drift.Change == release.Removed) == (m.State == catalog.Deleted)
		})
		if at >= 0 {
			states[at].Drift = &drift
		} else {
			states = append(states, memberState{Table: drift.Table, Drift: &drift})
		}
	}
	return states
}

func (c *console) removeMember(v *visit) error {
	dataset, err := c.Releases.RemoveMember(v.ctx, v.Who, v.ref("dataset"), v.value("table"))
	return v.done(err, v.Here(), withUnshared("Removed "+v.value("table")+". Earlier releases keep it.", dataset.Unshared))
}

// candidate is a table of the catalog, with the reason if it cannot be added.
type candidate struct {
	catalog.Table
	Reason         string
	Member, Ticked bool
}

func (c *console) listCandidates(v datasetVisit) error {
	tables, err := c.Catalog.Tables(v.ctx, v.Who, v.Space, catalog.TableFilter{Search: v.Query("search")}, v.paging())
	if err != nil {
		return err
	}
	names := make([]string, len(tables.Items))
	for i, table := range tables.Items {
		names[i] = table.Name
	}
	verdicts, err := c.Releases.Candidates(v.ctx, v.Who, v.Space, names...)
	if err != nil {
		return err
	}
	page := catalog.Page[candidate]{NextCursor: tables.NextCursor}
	for i, table := range tables.Items {
		member := slices.ContainsFunc(v.Dataset.Members, func(m release.Member) bool {
			return m.Table == table.Name && m.State != catalog.Deleted
		})
		page.Items = append(page.Items, candidate{table, verdicts[i].Reason, member, slices.Contains(v.typed["members"], table.Name)})
	}
	return v.show("dataset-add", struct {
		datasetVisit
		catalog.Page[candidate]
	}{v, page})
}

func (c *console) addMembers(v *visit) error {
	tables := v.typed["members"]
	if len(tables) == 0 {
		return fault.Invalid("", "tick the tables to add")
	}
	dataset, err := c.Releases.AddMembers(v.ctx, v.Who, v.ref("dataset"), tables...)
	return v.done(err, v.Link("datasets", dataset.Name), "Added "+plural(len(tables), "table")+".")
}
