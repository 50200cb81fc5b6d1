package release

import (
	"context"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/paging"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

const latest = "latest"

// Release is a dataset frozen.
type Release struct {
	Space   string `json:"space"`
	Dataset string `json:"dataset"`
	Number  int    `json:"number"`
	Label   string `json:"label,omitempty"`
	// Metadata is the dataset's, as it was.
	Metadata Metadata `json:"metadata"`
	// Members are left out of lists.
	Members   []Pin     `json:"members,omitempty"`
	Author    string    `json:"author"`
	CreatedAt time.Time `json:"created_at"`
}

// Pin is one member of a release.
type Pin struct {
	Table   string `json:"table"`
	Version int    `json:"version"`
	Rows    int64  `json:"rows"`
}

type releaseRow struct {
	bun.BaseModel `bun:"vintage_releases"`
	// ID is also the holder of the release's pins.
	ID        string `bun:",pk"`
	Space     string
	DatasetID string
	Number    int
	Label     string
	Metadata  Metadata
	Author    string
	CreatedAt store.Instant
}

func (r *releaseRow) public(dataset string) Release {
	return Release{Space: r.Space, Dataset: dataset, Number: r.Number, Label: r.Label, Metadata: r.Metadata, Author: r.Author, CreatedAt: r.CreatedAt.Time()}
}

var (
	labelPattern  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	numberPattern = regexp.MustCompile(`^\d+$`)
)

func checkLabel(label string) error {
	switch {
	case label == "":
		return nil
	case !labelPattern.MatchString(label):
		return fault.Invalid("label", "use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit")
	case numberPattern.MatchString(label) || strings.EqualFold(label, latest):
		return fault.Invalid("label", "cannot be a number or %q, since those name releases too", latest)
	}
	return nil
}

// Create makes the next release of a dataset, with an optional label. It takes edit access.
func (r *Releases) Create(ctx context.Context, who access.Principal, dataset catalog.Ref, label string) (release Release, err error) {
	if err := checkLabel(label); err != nil {
		return Release{}, err
	}
	err = r.ext.Update(ctx, dataset.Space, func(ctx context.Context) error {
		d, resource, err := r.find(ctx, who, dataset, access.Edit)
		if err != nil {
			return err
		}
		if err := r.releasable(ctx, who, d, label); err != nil {
			return err
		}
		d.Latest++
		row := &releaseRow{ID: naming.NewID(), Space: d.Space, DatasetID: d.ID, Number: d.Latest, Label: label, Metadata: d.Metadata, Author: who.ID, CreatedAt: store.At(r.ext.Now())}
		if err := r.ext.Pin(ctx, d.Space, row.ID, d.memberIDs()); err != nil {
			return err
		}
		if err := r.db.Insert(ctx, row); err != nil {
			return err
		}
		if err := r.db.Save(ctx, d, "latest"); err != nil {
			return err
		}
		if release, err = r.show(ctx, who, row, resource.Name); err != nil {
			return err
		}
		return r.ext.Audit(ctx, who, d.Space, "dataset.release", resource.Name+"@"+strconv.Itoa(row.Number), label)
	})
	return release, err
}

func (r *Releases) releasable(ctx context.Context, who access.Principal, d *datasetRow, label string) error {
	if len(d.Members) == 0 {
		return fault.Conflict("the dataset has no members: add a table first")
	}
	taken, err := store.Find[releaseRow](ctx, r.db, "dataset_id = ? AND label = ? AND label <> ''", d.ID, label)
	if err != nil {
		return err
	}
	if taken != nil {
		return &catalog.ConflictError{Field: "label", Message: "release " + strconv.Itoa(taken.Number) + " already has the label " + label}
	}
	standings, err := r.ext.Inspect(ctx, who, d.Space, d.memberIDs())
	for i := 0; err == nil && i < len(standings); i++ {
		err = eligible(standings[i])
	}
	return err
}

func (r *Releases) show(ctx context.Context, who access.Principal, row *releaseRow, dataset string) (Release, error) {
	release := row.public(dataset)
	standings, err := r.ext.InspectPins(ctx, who, row.Space, row.ID)
	for _, s := range standings {
		release.Members = append(release.Members, Pin{s.Table.Name, s.Version.Number, s.Version.Rows})
	}
	return release, err
}

// named finds DATASET@LABEL, DATASET@NUMBER or DATASET@latest, and returns the dataset's name too.
func (r *Releases) named(ctx context.Context, who access.Principal, ref catalog.Ref) (*releaseRow, string, error) {
	name, which, _ := strings.Cut(ref.Name, "@")
	if which == "" {
		return nil, "", fault.Invalid("release", "%s does not name a release: write DATASET@LABEL, DATASET@NUMBER or DATASET@latest", fault.Quote(ref.Name))
	}
	d, resource, err := r.find(ctx, who, catalog.Ref{Space: ref.Space, Name: name}, access.Read)
	if err != nil {
		return nil, "", err
	}
	number, _ := strconv.Atoi(which)
	if which == latest {
		number = d.Latest
	}
	row, err := store.Find[releaseRow](ctx, r.db, "dataset_id = ? AND (number = ? OR label = ?)", d.ID, number, naming.Storable(which))
	if err == nil && row == nil {
		err = fault.NotFound("%s has no release %s", resource.Name, fault.Quote(which))
	}
	return row, resource.Name, err
}

// Release returns the release that ref names, as DATASET@LABEL, DATASET@NUMBER or DATASET@latest.
func (r *Releases) Release(ctx context.Context, who access.Principal, ref catalog.Ref) (Release, error) {
	row, dataset, err := r.named(ctx, who, ref)
	if err != nil {
		return Release{}, err
	}
	return r.show(ctx, who, row, dataset)
}

// List lists a dataset's releases, newest first.
func (r *Releases) List(ctx context.Context, who access.Principal, dataset catalog.Ref, page catalog.Paging) (catalog.Page[Release], error) {
	d, resource, err := r.find(ctx, who, dataset, access.Read)
	if err != nil {
		return catalog.Page[Release]{}, err
	}
	window, err := paging.Open(page, math.MaxInt)
	if err != nil {
		return catalog.Page[Release]{}, err
	}
	rows, err := store.Select[releaseRow](ctx, r.db, "dataset_id = ? AND number < ? ORDER BY number DESC LIMIT ?", d.ID, window.After, window.Fetch())
	return paging.Fill(window, rows, func(row *releaseRow) int { return row.Number }, func(row *releaseRow) Release { return row.public(resource.Name) }), err
}

// Query runs q over the members of a release, such as "sales@2026-q1", as they were pinned. It can
// name no other table.
func (r *Releases) Query(ctx context.Context, who access.Principal, release string, q catalog.Query) (warehouse.Reader, error) {
	row, _, err := r.named(ctx, who, catalog.Ref{Space: q.Space, Name: release})
	if err != nil {
		return nil, err
	}
	return r.ext.QueryPinned(ctx, who, row.ID, q)
}
