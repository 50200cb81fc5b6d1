package pairing

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Pair is a catalog database with the warehouse that it was opened with. It is safe for concurrent use.
type Pair struct {
	db *store.DB
	wh *warehouse.Warehouse
	// drop removes a table of the storage schema, or leaves it for later.
	drop func(ctx context.Context, table string) error

	// verified is set if the last survey found that the two belong together, and restored if it found
	// the warehouse fresh from a backup.
	verified, restored atomic.Bool
	// behind is set while there is work that no checkpoint covers.
	behind        atomic.Bool
	checkpointing sync.Mutex
	// restore is the marker of the restore that is making the catalog, if one is.
	restore string
}

// New reads and writes nothing.
func New(db *store.DB, wh *warehouse.Warehouse, drop func(ctx context.Context, table string) error) *Pair {
	return &Pair{db: db, wh: wh, drop: drop}
}

// Check refuses two halves that do not belong together. It writes nothing, and needs no migration.
// Of a warehouse that cannot be reached it checks only the engine, and leaves the rest to Verify.
func (p *Pair) Check(ctx context.Context) error {
	r, err := readRecord(ctx, p.db)
	if err != nil {
		return err
	}
	if r.paired() && r.places.Engine != p.wh.Dialect() {
		return Survey{record: r, info: p.wh.Info()}.refusal()
	}
	if err := p.Verify(ctx); errors.Is(err, ErrMismatch) || ctx.Err() != nil {
		return err
	}
	return nil
}

// Verify fails until a survey has found that the two halves belong together. It writes nothing, so it
// can be called inside a transaction.
func (p *Pair) Verify(ctx context.Context) error {
	if p.verified.Load() {
		return nil
	}
	_, err := p.Survey(ctx)
	return err
}

// Survey compares the two halves afresh, and fails if they do not belong together.
func (p *Pair) Survey(ctx context.Context) (Survey, error) {
	s, err := settledSurvey(ctx, p.db, p.wh)
	if err != nil {
		return Survey{}, err
	}
	err = s.refusal()
	p.verified.Store(err == nil)
	p.restored.Store(s.restored)
	return s, err
}

// Begin records that a catalog is new. It joins the transaction that gives the catalog its id.
func (p *Pair) Begin(ctx context.Context) error { return p.savePlaces(ctx) }

func (p *Pair) savePlaces(ctx context.Context) error {
	place, err := p.place(ctx)
	if err != nil {
		return err
	}
	if _, err := p.db.Exec(ctx, "DELETE FROM vintage_pairing"); err != nil {
		return err
	}
	return p.db.Insert(ctx, &places{CatalogPlace: place, Engine: p.wh.Dialect(), Address: p.wh.Info().Address})
}

// Changed notes that the catalog has work which the next checkpoint must cover.
func (p *Pair) Changed() { p.behind.Store(true) }

// Checkpoint makes every earlier copy of the catalog unusable with this warehouse, unless nothing has
// changed. Calls that overlap share one. It must be called outside any transaction.
func (p *Pair) Checkpoint(ctx context.Context) error {
	p.checkpointing.Lock()
	defer p.checkpointing.Unlock()
	if !p.behind.Swap(false) {
		return nil
	}
	s, err := p.beforeCheckpoint(ctx)
	if err == nil {
		err = p.advance(ctx, s, func(ctx context.Context) error { return p.settleUnknown(ctx, s) })
	}
	if err != nil {
		p.behind.Store(true)
	}
	return err
}

// beforeCheckpoint surveys, unless the last checkpoint is known to stand. Then it gives only the record.
func (p *Pair) beforeCheckpoint(ctx context.Context) (Survey, error) {
	r, err := readRecord(ctx, p.db)
	if err != nil {
		return Survey{}, err
	}
	if !r.paired() || !p.verified.Load() || p.restored.Load() {
		return p.Survey(ctx)
	}
	if p.wh.Info().Session != "" {
		return Survey{record: r}, nil // No other process can reach this warehouse.
	}
	// A copy of the catalog that had made a checkpoint would have dropped this marker.
	found, err := p.wh.List(ctx, StorageName(r.checkpoints[0].marker(r.catalogID)))
	if err != nil || len(found) > 0 {
		return Survey{record: r}, err
	}
	return p.Survey(ctx)
}

// advance makes a checkpoint later than any that either half has. Settle joins the transaction that
// confirms it.
func (p *Pair) advance(ctx context.Context, s Survey, settle func(context.Context) error) error {
	if err := p.finishRestore(ctx, s.record); err != nil {
		return err
	}
	next, err := p.issue(ctx, s.markers)
	if err != nil {
		return err
	}
	if err := createMarker(ctx, p.wh, next.marker(s.catalogID)); err != nil {
		return err
	}
	var earlier []checkpoint
	err = p.db.Update(ctx, component, func(ctx context.Context) error {
		if err := settle(ctx); err != nil {
			return err
		}
		earlier, err = p.confirm(ctx, next)
		return err
	})
	if err != nil {
		return err
	}
	for _, c := range earlier {
		if err := p.drop(ctx, c.marker(s.catalogID)); err != nil {
			return err
		}
	}
	if s.restored {
		return p.wh.Drop(ctx, StorageName(restoredMarker))
	}
	return nil
}

func (p *Pair) issue(ctx context.Context, markers []checkpoint) (next checkpoint, err error) {
	err = p.db.Update(ctx, component, func(ctx context.Context) error {
		issued, err := store.Query[int64](ctx, p.db, "SELECT coalesce(max(number), 0) FROM vintage_checkpoints")
		if err != nil {
			return err
		}
		next = checkpoint{Number: issued[0] + 1, Token: naming.NewID()[16:]}
		for _, m := range markers {
			next.Number = max(next.Number, m.Number+1)
		}
		return p.db.Insert(ctx, &next)
	})
	return next, err
}

// confirm returns the checkpoints whose markers are no longer needed. That is next itself, if another
// process has confirmed a later one.
func (p *Pair) confirm(ctx context.Context, next checkpoint) ([]checkpoint, error) {
	latest, err := p.db.Exec(ctx, "UPDATE vintage_checkpoints SET confirmed = true WHERE number = ?", next.Number)
	if err != nil || latest == 0 {
		return []checkpoint{next}, err
	}
	if err := p.savePlaces(ctx); err != nil {
		return nil, err
	}
	return store.Query[checkpoint](ctx, p.db, "DELETE FROM vintage_checkpoints WHERE number < ? RETURNING number, token", next.Number)
}

// MarkerRows are those of any marker: none.
func MarkerRows() warehouse.Reader {
	return warehouse.FromRows(warehouse.Schema{{Name: "marker", Type: warehouse.Type{Kind: warehouse.Boolean}}})
}

func createMarker(ctx context.Context, wh *warehouse.Warehouse, name string) error {
	_, err := wh.Load(ctx, StorageName(name), MarkerRows())
	return err
}
