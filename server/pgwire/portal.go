package pgwire

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/translate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// portal is a statement with its parameters, and how far its rows have been read.
type portal struct {
	*statement
	params  []*string
	formats formats
	// simple is set for a simple query, whose columns are described unasked, and unbound for one that is only analyzed.
	simple, unbound bool
	// hold is set for a cursor that outlasts its transaction.
	hold bool

	plan    *translate.Plan
	columns []types.Column
	// request lasts from the first work on a query until its last row, and ctx as long.
	request *gate.Request
	ctx     context.Context
	cancel  context.CancelCauseFunc
	rows    warehouse.Reader
	batch   warehouse.Batch
	// begun is set once a row has been sent, and ended once no more can be. failure is then why, if not all were.
	begun, ended bool
	failure      error
}

func (c *session) portal(name string) (*portal, error) {
	if c.portals[name] == nil {
		return nil, sqlstate.UnknownCursor.Errorf("cursor %s does not exist", fault.Quote(name))
	}
	return c.portals[name], nil
}

func (c *session) addPortal(ctx context.Context, name string, p *portal) error {
	if name != "" && c.portals[name] != nil {
		return sqlstate.DuplicateCursor.Errorf("cursor %s already exists", fault.Quote(name))
	}
	if c.closePortal(ctx, name); name != "" && len(c.portals) >= maxPortals {
		return sqlstate.LimitExceeded.Errorf("a connection has at most %d cursors: close some", maxPortals)
	}
	c.portals[name] = p
	return nil
}

func (c *session) closePortal(ctx context.Context, name string) {
	if p := c.portals[name]; p != nil {
		p.release(ctx, http.StatusOK)
		delete(c.portals, name)
	}
}

func (c *session) closePortals(ctx context.Context, chosen func(*portal) bool) {
	for name, p := range c.portals {
		if chosen(p) {
			c.closePortal(ctx, name)
		}
	}
}

// release lets go of the query's versions and slot, and logs it.
func (p *portal) release(ctx context.Context, status int) {
	if p.request == nil {
		return
	}
	p.cancel(nil)
	if p.rows != nil {
		_ = p.rows.Close() // No row is lost by that.
	}
	p.request.End(ctx, status)
	p.request, p.rows, p.batch, p.ended = nil, nil, nil, true
}

// work does one step of a portal's query, as whoever the user now is. An error ends the query, and is of type [*sqlstate.Error].
func (c *session) work(ctx context.Context, p *portal, step func() error) error {
	if p.ended {
		return p.failure
	}
	if p.request == nil {
		p.ctx, p.cancel = context.WithCancelCause(ctx)
	}
	err := c.interruptibly(p.cancel, func() (err error) {
		if p.request == nil {
			p.request = c.begin("pg-query") // Once it shows as active, it can be cancelled.
		}
		defer fault.Recover(ctx, p.request.Log(), &err)
		if err := c.authenticate(p.ctx, p.request); err != nil {
			return err
		}
		return step()
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF) && c.broken == nil:
		p.release(ctx, http.StatusOK)
		return nil
	case c.broken != nil:
		err = errHungUp
	case p.ctx.Err() != nil:
		err = context.Cause(p.ctx)
	}
	failure, status := classify(ctx, p.request, err)
	if p.begun {
		status = gate.Cut
	}
	p.release(ctx, status)
	p.failure = failure
	return failure
}

// rowWriter appends one row's message.
type rowWriter func(out []byte, row warehouse.Row) ([]byte, error)

// stream sends up to limit rows, or all for 0, and adds them to the count. It returns [io.EOF] after the last.
func (c *session) stream(p *portal, limit int64, count *int64, write rowWriter) (err error) {
	for limit == 0 || *count < limit {
		if len(p.batch) == 0 {
			if p.batch, err = p.next(); err != nil {
				return err
			}
		}
		out, rows, sent := c.out, p.batch, 0
		if limit > 0 {
			rows = rows[:min(int64(len(rows)), limit-*count)]
		}
		for ; sent < len(rows) && len(out) < flushBytes; sent++ {
			if out, err = write(out, rows[sent]); err != nil {
				return err
			}
		}
		c.out, p.batch, p.begun, *count = out, p.batch[sent:], p.begun || sent > 0, *count+int64(sent)
		if err := c.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// next reads a batch, and gives each value the kind of its column's type.
func (p *portal) next() (warehouse.Batch, error) {
	batch, err := p.rows.Next(p.ctx)
	for i, given := range p.rows.Schema() {
		typ := p.columns[i].Type
		for r := 0; err == nil && given.Type.Kind != typ.Kind && r < len(batch); r++ {
			if v := batch[r][i]; !v.IsNull() {
				batch[r][i], err = typ.Convert(v)
			}
		}
	}
	return batch, err
}

func encoders(columns []types.Column, f formats, zone *time.Location) []types.Encoder {
	all := make([]types.Encoder, len(columns))
	for i, column := range columns {
		all[i] = column.Type.Encoder(f.binary(i), zone)
	}
	return all
}

// dataRows writes rows as DataRow messages. With the letter d, they are those of a binary COPY.
func dataRows(letter byte, columns []types.Column, f formats, zone *time.Location) rowWriter {
	encode := encoders(columns, f, zone)
	return func(out []byte, row warehouse.Row) (_ []byte, err error) {
		order, start := binary.BigEndian, len(out)+1
		out = order.AppendUint16(append(out, letter, 0, 0, 0, 0), uint16(len(row)))
		for i := range row {
			out = append(out, 0xff, 0xff, 0xff, 0xff)
			if row[i].IsNull() {
				continue
			}
			at := len(out)
			if out, err = encode[i](out, &row[i]); err != nil {
				return nil, err
			}
			order.PutUint32(out[at-4:], uint32(len(out)-at))
		}
		order.PutUint32(out[start:], uint32(len(out)-start))
		return out, nil
	}
}
