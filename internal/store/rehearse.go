package store

import (
	"cmp"
	"context"
	"errors"
)

// Rehearse runs fn inside the transaction in ctx, and then undoes all that fn did, effects that wait for the commit
// included. The transaction goes on.
func (d *DB) Rehearse(ctx context.Context, fn func(context.Context) error) error {
	t := d.transaction(ctx)
	if t == nil {
		return errors.New("a rehearsal needs a transaction")
	}
	if _, err := d.Exec(ctx, "SAVEPOINT rehearsal"); err != nil {
		return err
	}
	before := *t
	failure := fn(ctx)
	*t = before // PostgreSQL also frees the locks that were taken since.
	_, err := d.Exec(ctx, "ROLLBACK TO SAVEPOINT rehearsal")
	return cmp.Or(failure, err)
}
