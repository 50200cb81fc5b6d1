package managed

import (
	"context"
	"maps"
	"slices"

	"github.com/vintage-data/vintage/internal/fault"
)

// draft is the entries that an upload would append to the log as it stood, checked and encoded.
type draft struct {
	upload
	tx *logTx
	// follows is the position that the log had.
	follows int64
}

// reopen loads the table again, and fails if its declaration has changed.
func (s *session) reopen(ctx context.Context) (*session, error) {
	now, err := s.open(ctx, s.who, s.table.Ref())
	if err == nil && (now.table.ID != s.table.ID || now.table.Revision != s.table.Revision) {
		err = fault.Conflict("the declaration of %s changed while the file was read: try again", s.table.Name)
	}
	return now, err
}

// draftUpload does the slow part of importing a file that s has read. It writes nothing, and needs no lock.
func (s *session) draftUpload(ctx context.Context, u *upload, opts ImportOptions) (*draft, error) {
	now, err := s.reopen(ctx)
	if err != nil {
		return nil, err
	}
	d := &draft{upload: *u, tx: newLogTx(now), follows: now.row.Position}
	d.faults = slices.Clone(u.faults)
	return d, d.apply(ctx, d.tx, opts)
}

// check looks for the values that the draft refers to, and returns all of its faults.
func (d *draft) check(ctx context.Context) error {
	// A line at fault is not appended, and those that refer to it would seem to be at fault too.
	if len(d.faults) == 0 {
		if err := d.checkReferences(ctx, d.tx); err != nil {
			return err
		}
	}
	return d.err()
}

// commitUpload writes a draft, which it first makes again if the table has changed since. It needs the space's lock.
func (s *session) commitUpload(ctx context.Context, d *draft, u *upload, opts ImportOptions) (Imported, error) {
	now, err := s.reopen(ctx)
	if err == nil && (now.row.Position != d.follows || now.table.Enabled != d.tx.table.Enabled) {
		d, err = s.draftUpload(ctx, u, opts)
	}
	if err == nil {
		err = d.check(ctx)
	}
	if err == nil && !d.repeated {
		err = now.rememberUnits(ctx, u, opts)
	}
	if err == nil {
		err = d.surprise(opts)
	}
	if err != nil {
		return Imported{}, err
	}
	return d.outcome, d.tx.flush(ctx)
}

func (s *session) rememberUnits(ctx context.Context, u *upload, opts ImportOptions) error {
	meanings, err := s.followUnits(u, opts)
	if err != nil || maps.Equal(meanings, s.row.Meanings) {
		return err
	}
	s.row.Meanings = meanings
	return s.db.Save(ctx, s.row, "meanings")
}
