package console

import (
	"github.com/vintage-data/vintage/release"
)

// customLicense is the choice of a license that has a name and an address, and no id.
const customLicense = "custom"

func (c *console) editMetadata(v datasetVisit) error {
	page := struct {
		datasetVisit
		release.Definition
		Licenses []option
		// Chosen has a name and an address only if it is a custom license.
		Chosen release.License
	}{datasetVisit: v, Licenses: options("=None yet")}
	saved := release.Definition{Revision: v.Dataset.Revision, Metadata: v.Dataset.Metadata}
	page.Definition = editing(v.visit, saved, v.typedMetadata, "license")
	if page.License != nil {
		page.Chosen.ID = page.License.ID
		if page.Chosen.ID == "" {
			page.Chosen = release.License{ID: customLicense, Name: page.License.Name, URL: page.License.URL}
		}
	}
	for _, license := range release.Licenses() {
		page.Licenses = append(page.Licenses, option{license.ID, license.Name})
	}
	page.Licenses = append(page.Licenses, option{customLicense, "Another license"})
	return v.show("dataset-metadata", page)
}

// saveMetadata starts from the dataset as it is now, so that its members and labels stay.
func (c *console) saveMetadata(v *visit) error {
	dataset, err := c.Releases.Dataset(v.ctx, v.Who, v.ref("dataset"))
	if err != nil {
		return err
	}
	def := release.Definition{Name: dataset.Name, Revision: number(v.value("revision")), Metadata: dataset.Metadata}
	for _, member := range dataset.Members {
		def.Members = append(def.Members, member.Table)
	}
	_, err = c.Releases.SaveDataset(v.ctx, v.Who, v.Space, v.typedMetadata(def))
	notice := "Saved."
	if dataset.Latest > 0 {
		notice += " Earlier releases keep the metadata that they had, so make a new release to hand this over."
	}
	return v.done(err, v.Link("datasets", dataset.Name), notice)
}

func (v *visit) typedMetadata(def release.Definition) release.Definition {
	def.Label, def.Description, def.Keywords = v.value("label"), v.value("description"), v.listOver("keywords", def.Keywords)
	def.License, def.Attribution, def.Maintenance = v.typedLicense(def.License), v.value("attribution"), v.value("maintenance")
	def.Creators, def.Links = v.typedCreators(), v.typedLinks()
	return def
}

func (v *visit) typedLicense(saved *release.License) *release.License {
	switch id := v.value("license.id"); {
	case id == "":
		return nil
	case id == customLicense:
		return &release.License{Name: v.value("license.name"), URL: v.value("license.url")}
	case saved != nil && saved.ID == id:
		return saved
	default:
		return &release.License{ID: id}
	}
}

func (v *visit) typedCreators() (creators []release.Creator) {
	for _, row := range v.rows("creators") {
		kind := release.CreatorKind(v.value(row + ".kind"))
		creators = append(creators, release.Creator{Name: v.value(row + ".name"), Kind: kind, URL: v.value(row + ".url")})
	}
	return creators
}

func (v *visit) typedLinks() (links []release.Link) {
	for _, row := range v.rows("links") {
		links = append(links, release.Link{Title: v.value(row + ".title"), URL: v.value(row + ".url")})
	}
	return links
}
