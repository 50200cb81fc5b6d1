package release

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/core/authz"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/jsonomit"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
	"github.com/vintage-data/vintage/warehouse"
)

const latest = "latest"

// Release is a dataset with each member pinned at one version. It never changes.
type Release struct {
	// ID is also the last part of its address, once it is published.
	ID      string `json:"id"`
	Space   string `json:"space"`
	Dataset string `json:"dataset"`
	Number  int    `json:"number"`
	Label   string `json:"label,omitempty"`
	// Metadata is the dataset's, as it was.
	Metadata Metadata `json:"metadata"`
	// Members are left out of lists.
	Members []Pin `json:"members,omitempty"`
	// Warnings name the members that were out of date when it was made, or did not agree. The call that
	// built them adds those of its runs to what it returns, and [Releases.Erase] adds one.
	Warnings    []string  `json:"warnings,omitempty"`
	Author      string    `json:"author"`
	CreatedAt   time.Time `json:"created_at"`
	PublishedAt time.Time `json:"published_at,omitzero"`
	WithdrawnAt time.Time `json:"withdrawn_at,omitzero"`
	// Suspended is set while a member's restriction keeps the public from a release that is published.
	Suspended bool `json:"suspended,omitempty"`
}

// Pin is one member of a release.
type Pin struct {
	Table   string `json:"table"`
	Version int    `json:"version"`
	Rows    int64  `json:"rows" required:"false"`
	// RowsWithheld is set, and Rows is [catalog.Withheld], if the caller may not read the rows.
	RowsWithheld bool `json:"rows_withheld,omitempty"`
	// DeletedID is set once the table is deleted, and stands for its name in the calls about access.
	DeletedID string `json:"deleted_id,omitempty"`
	// Erased says that an administrator has removed the rows. All else here is as it was.
	Erased bool `json:"erased,omitempty"`
	// Digest is shown, once it is recorded, to whoever may read the rows.
	Digest string `json:"digest,omitempty"`

	// The rest is shown to whoever can see the table.

	Columns warehouse.Schema `json:"columns,omitempty"`
	Key     []string         `json:"key,omitempty"`
	// Definition is left out if the caller has only read access, and it names a table that they cannot see.
	Definition json.RawMessage `json:"definition,omitempty"`
	Inputs     []catalog.Input `json:"inputs,omitempty"`
}

// MarshalJSON leaves out a count that is withheld.
func (p Pin) MarshalJSON() ([]byte, error) {
	type plain Pin
	return jsonomit.Marshal(plain(p), p.RowsWithheld, "rows")
}

type releaseRow struct {
	bun.BaseModel `bun:"vintage_releases"`
	// ID is also the holder of the release's pins.
	ID        string `bun:",pk"`
	Space     string
	DatasetID string
	Dataset   string
	Number    int
	Label     string
	Metadata  Metadata
	Warnings  []string
	// Digested is set once the runner has no digest left to compute for it.
	Digested  bool
	Author    string
	CreatedAt store.Instant

	parent *datasetRow
	// members is set by [Releases.open], as its caller sees them.
	members []version.Status
}

func (row *releaseRow) name() string { return row.Dataset + "@" + strconv.Itoa(row.Number) }

// version is how a release is cited.
func (row *releaseRow) version() string { return cmp.Or(row.Label, strconv.Itoa(row.Number)) }

func (row *releaseRow) public() Release {
	return Release{
		ID: row.ID, Space: row.Space, Dataset: row.Dataset, Number: row.Number, Label: row.Label, Metadata: row.Metadata,
		Warnings: row.Warnings, Author: row.Author, CreatedAt: row.CreatedAt.Time(),
	}
}

// inspector is a principal that sees every table. It is for questions about tables, and never reads a row.
func inspector() access.Principal { return access.Principal{ID: "release", Admin: true} }

func erased(s version.Status) bool { return s.Version.State == catalog.Erased }

func (r *Releases) pins(ctx context.Context, who access.Principal, row *releaseRow) ([]version.Status, error) {
	return r.core.Versions.InspectPins(ctx, who, row.Space, row.ID)
}

func (r *Releases) show(ctx context.Context, who access.Principal, row *releaseRow) (Release, error) {
	seen, err := r.pins(ctx, who, row)
	if err != nil {
		return Release{}, err
	}
	whole, err := r.pins(ctx, inspector(), row)
	if err != nil {
		return Release{}, err
	}
	release := row.public()
	for _, s := range seen {
		pin := Pin{Table: s.Table.Name, Version: s.Version.Number, Rows: s.Version.Rows, Erased: erased(s)}
		if s.Table.State == catalog.Deleted {
			pin.DeletedID = s.Table.ID
		}
		if s.Readable {
			if pin.Digest, err = r.recorded(ctx, s); err != nil {
				return Release{}, err
			}
		} else {
			pin.Rows, pin.RowsWithheld = catalog.Withheld, true
		}
		if all := statusOf(whole, pin.Table); all != nil && s.Table.Access != access.None {
			pin.Columns, pin.Key, pin.Inputs = s.Version.Columns, s.Version.Key, s.Version.Inputs
			if s.Table.Access.Includes(access.Edit) || len(pin.Inputs) == len(all.Version.Inputs) {
				pin.Definition = s.Definition
			}
		}
		release.Members = append(release.Members, pin)
	}
	err = r.addPublishing(ctx, &release)
	return release, err
}

// named finds DATASET@LABEL, DATASET@NUMBER or DATASET@latest, if who has the access to the dataset that is needed.
func (r *Releases) named(ctx context.Context, who access.Principal, ref catalog.Ref, need access.Level) (*releaseRow, error) {
	name, which := naming.SplitRelease(ref.Name)
	if which == "" {
		return nil, fault.Invalid("release", "%s does not name a release: write DATASET@LABEL, DATASET@NUMBER or DATASET@latest",
			fault.Quote(ref.Name))
	}
	d, err := r.find(ctx, who, catalog.Ref{Space: ref.Space, Name: name}, need)
	if err != nil {
		return nil, err
	}
	return r.releaseOf(ctx, d, which)
}

// open is named, and also reads the release's members.
func (r *Releases) open(ctx context.Context, who access.Principal, ref catalog.Ref, need access.Level) (*releaseRow, error) {
	row, err := r.named(ctx, who, ref, need)
	if err != nil {
		return nil, err
	}
	row.members, err = r.pins(ctx, who, row)
	return row, err
}

// releaseOf finds a release by label, by number or as latest.
func (r *Releases) releaseOf(ctx context.Context, d *datasetRow, which string) (row *releaseRow, err error) {
	if labelPattern.MatchString(which) {
		number, _ := strconv.Atoi(which) // No release has the number 0.
		if strings.EqualFold(which, latest) {
			number = d.Latest
		}
		row, err = store.Find[releaseRow](ctx, r.db, "dataset_id = ? AND (number = ? OR label = ?)", d.ID, number, which)
	}
	if row == nil {
		return nil, cmp.Or(err, fault.NotFound("%s has no release %s", d.resource.Name, fault.Quote(which)))
	}
	row.parent = d
	return row, nil
}

// Release returns the release that ref names, as DATASET@LABEL, DATASET@NUMBER or DATASET@latest.
func (r *Releases) Release(ctx context.Context, who access.Principal, ref catalog.Ref) (Release, error) {
	who = authz.Reading(who)
	row, err := r.named(ctx, who, ref, access.Read)
	if err != nil {
		return Release{}, err
	}
	return r.show(ctx, who, row)
}

// Releases lists a dataset's releases, newest first.
func (r *Releases) Releases(
	ctx context.Context, who access.Principal, dataset catalog.Ref, page catalog.Paging,
) (none catalog.Page[Release], _ error) {
	d, err := r.find(ctx, authz.Reading(who), dataset, access.Read)
	if err != nil {
		return none, err
	}
	window, err := paging.Open(page, math.MaxInt)
	if err != nil {
		return none, err
	}
	const where = "dataset_id = ? AND number < ? ORDER BY number DESC LIMIT ?"
	rows, err := store.Select[releaseRow](ctx, r.db, where, d.ID, window.After, window.Fetch())
	if err != nil {
		return none, err
	}
	releases := paging.Fill(window, rows, func(row *releaseRow) int { return row.Number }, (*releaseRow).public)
	for i := range releases.Items {
		if err := r.addPublishing(ctx, &releases.Items[i]); err != nil {
			return none, err
		}
	}
	return releases, nil
}
