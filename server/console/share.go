package console

import (
	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/release"
)

// shareRef names the page's dataset, or the release in its address.
func (v *visit) shareRef() catalog.Ref {
	if which := v.Query("release"); which != "" {
		return v.releaseNamed(which)
	}
	return v.ref("dataset")
}

func (c *console) showShare(v datasetVisit) error {
	share, err := c.Releases.Share(v.ctx, v.Who, v.shareRef(), release.ShareOptions{DryRun: true})
	if err != nil {
		return err
	}
	return v.show("dataset-share", struct {
		datasetVisit
		release.Share
	}{v, share})
}

// shareTables shares exactly what the page showed, and fails if that has changed.
func (c *console) shareTables(v *visit) error {
	if v.value("expect") == "" {
		return fault.Invalid("", "look at what would open, and then share it")
	}
	_, err := c.Releases.Share(v.ctx, v.Who, v.shareRef(), release.ShareOptions{Expect: v.value("expect")})
	return v.done(err, v.Link("datasets", v.path("dataset"), "access"), "Shared. Taking a reader off the dataset takes it back.")
}
