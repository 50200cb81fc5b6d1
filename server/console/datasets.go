package console

import (
	"errors"
	"maps"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/release"
)

func (c *console) datasetRoutes() {
	c.page(inSpace+"datasets", c.listDatasets, actions{
		"create": c.createDataset,
		"decide": c.decideRequest,
		"find":   findUnseen,
	})
	c.datasetPage("", c.showDataset, actions{"remove": c.removeMember, "delete": func(v *visit) error {
		return v.done(c.Releases.DeleteDataset(v.ctx, v.Who, v.ref("dataset")), v.Link("datasets"), "The dataset is deleted. Its tables stay.")
	}})
	c.datasetPage("/add", forEditors(c.listCandidates), actions{"add": c.addMembers})
	c.datasetPage("/metadata", forEditors(c.editMetadata), actions{"save": c.saveMetadata, "arrange": arrange})
	c.datasetPage("/releases", c.listReleases, actions{"release": c.createRelease})
	c.datasetPage("/releases/{release}", c.showRelease, actions{"publish": c.publish, "withdraw": c.withdraw})
	c.datasetPage("/releases/{release}/verify", c.verifyRelease, nil)
	c.datasetPage("/releases/{release}/export", c.exportRelease, nil)
	c.datasetPage("/diff", c.showDiff, nil)
	c.datasetPage("/diff/{table}", c.showRowDiff, nil)
	c.datasetPage("/access", c.showDatasetAccess, nil)
	c.datasetPage("/share", c.showShare, actions{"share": c.shareTables})
}

// datasetVisit is a visit to one of a dataset's pages, which start with the template "dataset-top".
type datasetVisit struct {
	*visit
	Dataset release.Dataset
}

// datasetPage offers a request for access in place of a dataset that the viewer cannot see.
func (c *console) datasetPage(pattern string, show func(datasetVisit) error, own actions) {
	can := c.sharingActions(release.KindDataset)
	maps.Copy(can, own)
	c.page(inSpace+"datasets/{dataset}"+pattern, func(v *visit) error {
		dataset, err := c.Releases.Dataset(v.ctx, v.Who, v.ref("dataset"))
		if errors.Is(err, catalog.ErrNotFound) {
			return v.showUnseen(release.KindDataset)
		}
		if err != nil {
			return err
		}
		return show(datasetVisit{v, dataset})
	}, can)
}

// forEditors refuses a page that is only a form to those who cannot send it.
func forEditors(show func(datasetVisit) error) func(datasetVisit) error {
	return func(v datasetVisit) error {
		if !v.CanEdit() {
			return fault.Forbidden("you need edit access to the dataset %s: ask for it on its Access tab", v.Dataset.Name)
		}
		return show(v)
	}
}

// Under is the address of one of the dataset's pages.
func (v datasetVisit) Under(parts ...any) string {
	return v.Link(append([]any{"datasets", v.Dataset.Name}, parts...)...)
}

// CanEdit tells whether the viewer may change the dataset, and release it.
func (v datasetVisit) CanEdit() bool { return v.Dataset.Access.Includes(access.Edit) }

// Tabs are the dataset's pages.
func (v datasetVisit) Tabs() []tab {
	tabs := []tab{v.Tab("Overview", v.Under()), v.section("Releases", v.Under("releases")), v.section("Diff", v.Under("diff"))}
	if v.CanEdit() {
		tabs = append(tabs, v.Tab("Metadata", v.Under("metadata")))
	}
	return append(tabs, v.Tab("Access", v.Under("access")))
}

func (c *console) listDatasets(v *visit) error {
	scope := release.Scope(v.Query("scope"))
	datasets, err := c.Releases.Datasets(v.ctx, v.Who, v.Space, scope, v.paging())
	if err != nil {
		return err
	}
	// Requests for tables come too, since a dataset's reader needs its members.
	requests, err := v.requests(func(r catalog.AccessRequest) bool { return r.Requester != v.Who.ID && r.State == catalog.Waiting })
	if err != nil {
		return err
	}
	scoped := func(label string, s release.Scope) tab {
		return tab{label, v.Here("scope", string(s), "cursor", ""), s == scope}
	}
	return v.show("datasets", struct {
		*visit
		catalog.Page[release.Dataset]
		Scopes   []tab
		Requests requestList
	}{v, datasets, []tab{scoped("All", ""), scoped("Mine", release.Mine), scoped("Shared with me", release.Shared)}, requests})
}

// createDataset refuses a name that is taken, since saving would empty that dataset.
func (c *console) createDataset(v *visit) error {
	name := v.value("name")
	if taken, err := c.Releases.Dataset(v.ctx, v.Who, catalog.Ref{Space: v.Space, Name: name}); err == nil {
		return fault.Invalid("name", "there is a dataset called %s already: choose another name", taken.Name)
	} else if !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	saved, err := c.Releases.SaveDataset(v.ctx, v.Who, v.Space, release.Definition{Name: name, Private: v.checked("private")})
	return v.done(err, v.Link("datasets", saved.Dataset.Name), "The dataset is made.")
}

func (c *console) showDatasetAccess(v datasetVisit) error {
	shared, err := v.sharing(release.KindDataset, catalog.Ref{Space: v.Space, Name: v.Dataset.Name})
	if err != nil {
		return err
	}
	return v.show("dataset-access", struct {
		datasetVisit
		Shared sharing
	}{v, shared})
}

// Outgoing is the metadata that the public gets with the release.
func (p releasePage) Outgoing() (release.Outgoing, error) {
	return p.c.Releases.Outgoing(p.ctx, p.Who, p.releaseRef())
}
