package store_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/internal/store/catalogdb"
)

type note struct {
	bun.BaseModel `bun:"notes"`
	ID            int `bun:",pk"`
	Body          string
	Done          bool
	At            store.Instant
	Data          []byte
	Tags          []string
	Extra         *struct{ N int }
	Remark        *string
}

// parsed counts the statements that go through bun.
type parsed struct{ count int }

func (p *parsed) BeforeQuery(ctx context.Context, _ *bun.QueryEvent) context.Context {
	p.count++
	return ctx
}

func (*parsed) AfterQuery(context.Context, *bun.QueryEvent) {}

// The database has one connection, for which preparing must not wait inside a transaction.
func TestRepeatedStatementsStoreAndFindTheSame(t *testing.T) {
	outcome := func(ctx context.Context) (stored []string, found []note, throughBun int) {
		memory, err := catalogdb.Memory()
		require.NoError(t, err)
		defer memory.Close()
		hook := &parsed{}
		db, err := store.New(memory.WithQueryHook(hook))
		require.NoError(t, err)
		require.NoError(t, db.Migrate(t.Context(), "test", nil))
		_, err = db.Exec(t.Context(), "CREATE TABLE notes (id BIGINT PRIMARY KEY, body TEXT, done BOOLEAN, at BIGINT, data BLOB, tags TEXT, extra TEXT, remark TEXT) WITHOUT ROWID")
		require.NoError(t, err)
		for round := range 3 {
			require.NoError(t, db.Update(ctx, "notes", func(ctx context.Context) error {
				hook.count = 0
				notes := make([]note, 75)
				for i := range notes {
					notes[i] = note{ID: round*100 + i, Body: `it's "?" \ ` + strconv.Itoa(i%5), At: store.Instant(i)}
				}
				notes[1] = note{ID: notes[1].ID, Done: true, Data: []byte{0, 255}, Tags: []string{"<'?\\é"}, Extra: &struct{ N int }{1}}
				notes[1].Remark = &notes[0].Body
				require.NoError(t, db.Insert(ctx, &notes))
				notes[2].Body, notes[2].Done, notes[3].Tags = "saved", true, []string{}
				require.NoError(t, db.Save(ctx, &notes[2], "done"))
				require.NoError(t, db.Save(ctx, &notes[3]))
				gone, err := db.Exec(ctx, "DELETE FROM notes WHERE id IN (?)", store.In([]int{notes[4].ID, notes[5].ID, notes[6].ID}))
				require.NoError(t, err)
				require.EqualValues(t, 3, gone)
				some, err := store.Select[note](ctx, db, "(done = ? OR body = ?) AND id >= ? ORDER BY id LIMIT ?", true, notes[8].Body, round*100, 4)
				require.Len(t, some, 4)
				found, throughBun = append(found, some...), throughBun+hook.count
				return err
			}))
		}
		numbered, err := store.Select[note](ctx, db, "id = ?1 OR id = ?0 + ?1 OR id IN (?2) ORDER BY id", 100, 1, store.In([]int{}))
		require.NoError(t, err)
		require.Len(t, numbered, 2)
		stored, err = store.Query[string](ctx, db,
			"SELECT concat_ws(' ', id, quote(body), quote(done), quote(at), quote(data), quote(tags), quote(extra), quote(remark)) FROM notes ORDER BY id")
		require.NoError(t, err)
		return stored, append(found, numbered...), throughBun
	}
	wantStored, wantFound, throughBun := outcome(t.Context())
	require.Equal(t, 15, throughBun)
	stored, found, throughBun := outcome(store.Repeated(t.Context()))
	require.Zero(t, throughBun)
	require.Equal(t, wantStored, stored)
	require.Equal(t, wantFound, found)
}
