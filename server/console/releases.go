package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release"
)

// releaseNamed refers to a release of the page's dataset, by label or number.
func (v *visit) releaseNamed(which string) catalog.Ref {
	return catalog.Ref{Space: v.Space, Name: v.path("dataset") + "@" + which}
}

func (v *visit) releaseRef() catalog.Ref { return v.releaseNamed(v.path("release")) }

// ReleaseTitle names a release within its dataset.
func (datasetVisit) ReleaseTitle(r release.Release) string {
	if r.Label == "" {
		return fmt.Sprint("Release ", r.Number)
	}
	return fmt.Sprintf("Release %d (%s)", r.Number, r.Label)
}

// DiffUpTo is the address of what a release changed, and empty for the first.
func (v datasetVisit) DiffUpTo(r release.Release) string {
	if r.Number == 1 {
		return ""
	}
	return fmt.Sprintf("%s?from=%d&to=%d", v.Under("diff"), r.Number-1, r.Number)
}

// LatestDiff is the address of what the newest release changed.
func (v datasetVisit) LatestDiff() string {
	return v.DiffUpTo(release.Release{Number: v.Dataset.Latest})
}

// releaseChoices lists the newest releases, by number. An older one can still be named in an address.
func (v datasetVisit) releaseChoices() (choices []option, _ error) {
	releases, err := v.c.Releases.Releases(v.ctx, v.Who, v.ref("dataset"), catalog.Paging{Limit: 200})
	for _, r := range releases.Items {
		choices = append(choices, option{strconv.Itoa(r.Number), v.ReleaseTitle(r)})
	}
	return choices, err
}

func (c *console) listReleases(v datasetVisit) error {
	releases, err := c.Releases.Releases(v.ctx, v.Who, v.ref("dataset"), v.paging())
	if err != nil {
		return err
	}
	return v.show("releases", struct {
		datasetVisit
		catalog.Page[release.Release]
	}{v, releases})
}

func (c *console) createRelease(v *visit) error {
	opts := release.CreateOptions{Label: v.value("label"), Build: v.checked("build"), Force: v.checked("force")}
	made, err := c.Releases.CreateWith(v.ctx, v.Who, v.ref("dataset"), opts)
	return v.done(err, v.Link("datasets", made.Dataset, "releases", made.Number), "Released. These rows will never change.")
}

// releasePage has Checks if the release was verified just now.
type releasePage struct {
	datasetVisit
	Release release.Release
	Checks  []release.Check
	// Publication is nil for a release that was never published.
	Publication *release.Publication
}

func (c *console) showRelease(v datasetVisit) error { return v.drawRelease(nil) }

func (c *console) verifyRelease(v datasetVisit) error {
	if err := v.request.AcquireSlot(v.ctx); err != nil {
		return err
	}
	checks, err := c.Releases.Verify(v.ctx, v.Who, v.releaseRef())
	if err := v.explain(err); err != nil {
		return err
	}
	return v.drawRelease(checks)
}

func (v datasetVisit) drawRelease(checks []release.Check) error {
	found, err := v.c.Releases.Release(v.ctx, v.Who, v.releaseRef())
	if err != nil {
		return err
	}
	page := releasePage{datasetVisit: v, Release: found, Checks: checks}
	if !found.PublishedAt.IsZero() {
		publication, err := v.c.Releases.Publication(v.ctx, found.ID)
		if err != nil {
			return err
		}
		page.Publication = &publication
	}
	return v.show("release", page)
}

// Self is the release's own address, which its forms post to.
func (p releasePage) Self() string { return p.Under("releases", p.Release.Number) }

// PublicAddress is where the API serves the release once it is published.
func (p releasePage) PublicAddress() string {
	return strings.TrimSuffix(p.c.BaseURL, "/") + "/published/" + p.Release.ID
}

// CanWithdraw tells whether the viewer manages the dataset, or any member.
func (p releasePage) CanWithdraw() bool {
	return p.Dataset.Access.Includes(access.Manage) || slices.ContainsFunc(p.Release.Members, func(pin release.Pin) bool {
		table, err := p.c.Catalog.Table(p.ctx, p.Who, catalog.Ref{Space: p.Space, Name: pin.Table})
		return err == nil && table.Access.Includes(access.Manage)
	})
}

func (c *console) exportRelease(v datasetVisit) error {
	format := release.Format(cmp.Or(v.Query("format"), string(release.CSV)))
	export, err := v.request.Export(v.ctx, c.Releases, v.releaseRef(), format)
	if err != nil {
		return err
	}
	name := naming.FileName(naming.Name(v.releaseRef().Name), fmt.Sprintf(".%s.zip", format))
	return export.WriteZip(v.ctx, v.attach(name, "application/zip"))
}

func (c *console) publish(v *visit) error {
	published, err := c.Releases.Publish(v.ctx, v.Who, v.releaseRef())
	notice := "Published. Anyone can read it, without signing in."
	if len(published.Warnings) > 0 {
		notice += " Warning: " + strings.Join(published.Warnings, "; ") + "."
	}
	return v.done(err, v.Here(), notice)
}

func (c *console) withdraw(v *visit) error {
	_, err := c.Releases.Withdraw(v.ctx, v.Who, v.releaseRef(), v.value("notice"))
	return v.done(err, v.Here(), "Withdrawn. Its address now shows the citation and your notice.")
}
