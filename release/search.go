package release

import (
	"context"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/core/version"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/paging"
)

// Anyone can search, so these bound the work of one call.
const (
	maxSearchWords = 20
	maxSearchBytes = 1000
	// maxWordsBytes bounds the words that are kept of one publication.
	maxWordsBytes = 64 << 10
	// maxFallbacks is how many of a dataset's releases are tried, for one that is not suspended.
	maxFallbacks = 5
)

// afterEveryID starts a list that has the newest first.
const afterEveryID = "g"

// words has each word of what the publication shows once, in lower case, those of its metadata first.
func (p *publicationRow) words(members []version.Status) string {
	m := p.Metadata
	texts := append([]string{p.Dataset, p.Version, m.Label, m.Description, m.Attribution}, m.Keywords...)
	if m.License != nil {
		texts = append(texts, m.License.ID)
	}
	for _, creator := range m.Creators {
		texts = append(texts, creator.Name)
	}
	for _, s := range members {
		texts = append(texts, s.Table.Name, s.Description)
		for _, c := range s.Version.Columns {
			texts = append(texts, c.Name, c.Label, c.Description)
		}
		for _, c := range s.Measures {
			texts = append(texts, c.Name, c.Label, c.Description)
		}
	}
	var words strings.Builder
	seen := map[string]bool{}
	for word := range strings.FieldsSeq(strings.ToLower(naming.Storable(strings.Join(texts, " ")))) {
		if !seen[word] && words.Len()+len(word) < maxWordsBytes {
			seen[word] = true
			words.WriteString(word + " ")
		}
	}
	return words.String()
}

// recordWords lets the publications of storage format 1 be found.
func (r *Releases) recordWords(ctx context.Context) error {
	rows, err := store.Select[publicationRow](ctx, r.db, "withdrawn_at = 0")
	for _, row := range rows {
		members, err := r.core.Versions.InspectPins(ctx, inspector(), row.Space, row.ID)
		if err != nil {
			return err
		}
		row.Search = row.words(members)
		if err := r.db.Save(ctx, &row, "search"); err != nil {
			return err
		}
	}
	return err
}

// SearchPublications lists, to anyone, each dataset's newest release that can be read now and has every word of
// search: in its metadata, or in the names and descriptions of its tables, columns and measures. The newest come
// first, without their Tables. A page may be short and not be the last.
func (r *Releases) SearchPublications(ctx context.Context, search string, page catalog.Paging) (none catalog.Page[Publication], _ error) {
	words := strings.Fields(strings.ToLower(naming.Storable(search)))
	if len(words) > maxSearchWords || len(search) > maxSearchBytes {
		return none, fault.Invalid("search", "has at most %d words and %d bytes", maxSearchWords, maxSearchBytes)
	}
	window, err := paging.Open(page, afterEveryID)
	if err != nil {
		return none, err
	}
	matches := bun.SafeQuery("withdrawn_at = 0")
	for _, word := range words {
		escaped := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(word)
		matches = bun.SafeQuery("? AND search LIKE ? ESCAPE '!'", matches, "%"+escaped+"%")
	}
	newest, err := store.Select[publicationRow](ctx, r.db, `id IN (SELECT max(id) FROM vintage_publications WHERE ?
		GROUP BY space, dataset) AND id < ? ORDER BY id DESC LIMIT ?`, matches, window.After, window.Fetch())
	if err != nil {
		return none, err
	}
	found := paging.Fill(window, newest, publicationID, func(row *publicationRow) (p Publication) {
		if err == nil {
			p, err = r.newestReadable(ctx, row, matches)
		}
		return p
	})
	return onlyPublished(found), err
}

// newestReadable lists row, or if that is suspended an older release of its dataset that meets a condition.
func (r *Releases) newestReadable(ctx context.Context, row *publicationRow, condition any) (p Publication, err error) {
	for range maxFallbacks {
		if p, err = r.listed(ctx, row); err != nil || p.State == Published {
			break
		}
		row, err = store.Find[publicationRow](ctx, r.db,
			"space = ? AND dataset = ? AND id < ? AND ? ORDER BY id DESC", row.Space, row.Dataset, row.ID, condition)
		if row == nil {
			break
		}
	}
	return p, err
}

// OtherPublications lists, to anyone, the other releases of a publication's dataset that can be read now. The newest
// come first, without their Tables. A page may be short and not be the last.
func (r *Releases) OtherPublications(ctx context.Context, id string, page catalog.Paging) (none catalog.Page[Publication], _ error) {
	window, err := paging.Open(page, afterEveryID)
	if err != nil {
		return none, err
	}
	row, err := r.publication(ctx, id)
	if err != nil {
		return none, err
	} else if row == nil {
		return none, errNotPublished()
	}
	// A release goes with its space, and a later space can have a dataset of the same name.
	others, err := store.Select[publicationRow](ctx, r.db, `space = ? AND dataset = ? AND withdrawn_at = 0 AND id <> ? AND id < ?
		AND EXISTS (SELECT 1 FROM vintage_releases AS own WHERE own.id = ?) ORDER BY id DESC LIMIT ?`,
		row.Space, row.Dataset, row.ID, window.After, row.ID, window.Fetch())
	found := paging.Fill(window, others, publicationID, func(row *publicationRow) (p Publication) {
		if err == nil {
			p, err = r.listed(ctx, row)
		}
		return p
	})
	return onlyPublished(found), err
}

// listed is a publication that is not withdrawn, without its tables. It is zero while it is suspended.
func (r *Releases) listed(ctx context.Context, row *publicationRow) (Publication, error) {
	if suspended, err := r.suspended(ctx, row); err != nil || suspended {
		return Publication{}, err
	}
	p := row.public()
	p.State, p.Metadata = Published, row.Metadata
	return p, nil
}

func publicationID(row *publicationRow) string { return row.ID }

func onlyPublished(page catalog.Page[Publication]) catalog.Page[Publication] {
	page.Items = slices.DeleteFunc(page.Items, func(p Publication) bool { return p.State != Published })
	return page
}
