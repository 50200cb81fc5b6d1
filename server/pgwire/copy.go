package pgwire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/tree"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// copyQuery is the SELECT that a COPY sends the rows of.
func copyQuery(s *tree.Copy) *tree.Select {
	if s.Query != nil {
		return s.Query.SelectStmt
	}
	query, columns := &tree.Select{FromClause: tree.Nodes{{RangeVar: s.Relation}}}, s.Attlist
	if columns == nil {
		columns = tree.Nodes{{Star: &struct{}{}}}
	}
	for _, column := range columns {
		target := &tree.Target{Val: &tree.Node{ColumnRef: &tree.ColumnRef{Fields: tree.Nodes{column}}}}
		query.TargetList = append(query.TargetList, &tree.Node{ResTarget: target})
	}
	return query
}

// copyFormat has the options of a COPY.
type copyFormat struct {
	format, delimiter, null, quote, escape string
	header                                 bool
	// quoted are the columns of FORCE_QUOTE, or * for all.
	quoted []string
}

func parseCopyFormat(options tree.Nodes) (f copyFormat, _ error) {
	given := map[string]*tree.Node{}
	for _, option := range options {
		given[option.DefElem.Defname] = option.DefElem.Arg
	}
	f = copyFormat{format: "text", delimiter: "\t", null: `\N`, quote: `"`}
	if given["format"].Text() == "csv" {
		f.delimiter, f.null = ",", ""
	}
	texts := map[string]*string{"format": &f.format, "delimiter": &f.delimiter, "null": &f.null, "quote": &f.quote, "escape": &f.escape}
	for name, value := range given {
		valid := true
		switch {
		case texts[name] != nil:
			*texts[name] = value.Text()
		case name == "header" && value == nil:
			f.header = true
		case name == "header":
			f.header, valid = types.ParseBool(value.Text())
		case name == "force_quote" && value != nil && value.List != nil:
			f.quoted = value.List.Items.Texts()
		case name == "force_quote":
			f.quoted = []string{value.Text()}
		case name == "encoding":
			_, valid = acceptEncoding(value.Text())
		default:
			valid = false
		}
		if !valid {
			return f, sqlstate.NotSupported.Errorf("the option %s %s of COPY is not supported", name, fault.Quote(value.Text()))
		}
	}
	if f.escape == "" {
		f.escape = f.quote
	}
	if !slices.Contains([]string{"text", "csv", "binary"}, f.format) || len(f.delimiter) != 1 || len(f.quote) != 1 || len(f.escape) != 1 ||
		f.delimiter == f.quote || strings.ContainsAny(f.delimiter+f.null, "\r\n") || strings.Contains(f.null, f.delimiter) ||
		f.format == "text" && strings.Contains(`\.abcdefghijklmnopqrstuvwxyz0123456789`, f.delimiter) {
		return f, sqlstate.InvalidParameter.Errorf("COPY takes the format text, csv or binary, and a delimiter and a quote of one byte each")
	}
	return f, nil
}

func (f copyFormat) appendField(out, field []byte, forced bool) []byte {
	if f.format == "text" {
		for _, b := range field {
			if at := strings.IndexByte("\b\f\n\r\t\v", b); at >= 0 {
				out = append(out, '\\', "bfnrtv"[at])
			} else if b == '\\' || b == f.delimiter[0] {
				out = append(out, '\\', b)
			} else {
				out = append(out, b)
			}
		}
		return out
	}
	if !forced && string(field) != f.null && string(field) != `\.` && !bytes.ContainsAny(field, f.delimiter+f.quote+"\r\n") {
		return append(out, field...)
	}
	out = append(out, f.quote...)
	for _, b := range field {
		if b == f.quote[0] || b == f.escape[0] {
			out = append(out, f.escape...)
		}
		out = append(out, b)
	}
	return append(out, f.quote...)
}

// lines writes each row as a line of text or CSV, in a CopyData message.
func (f copyFormat) lines(columns []types.Column, zone *time.Location) rowWriter {
	var field []byte
	encode := encoders(columns, nil, zone)
	return func(out []byte, row warehouse.Row) (_ []byte, err error) {
		start := len(out) + 1
		out = append(out, 'd', 0, 0, 0, 0)
		for i := range row {
			if row[i].IsNull() {
				out = append(out, f.null...)
			} else if field, err = encode[i](field[:0], &row[i]); err != nil {
				return nil, err
			} else {
				out = f.appendField(out, field, slices.Contains(f.quoted, "*") || slices.Contains(f.quoted, columns[i].Name))
			}
			out = append(out, f.delimiter...)
		}
		out[len(out)-1] = '\n'
		binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start))
		return out, nil
	}
}

// beginCopy sends what comes before the rows, and returns their writer.
func (c *session) beginCopy(f copyFormat, columns []types.Column) rowWriter {
	response := &pgproto3.CopyOutResponse{ColumnFormatCodes: make([]uint16, len(columns))}
	if f.format == "binary" {
		response.OverallFormat, response.ColumnFormatCodes = 1, slices.Repeat([]uint16{1}, len(columns))
		c.send(response)
		return dataRows('d', columns, formats{1}, c.zone())
	}
	c.send(response)
	if f.header {
		var line []byte
		for _, column := range columns {
			line = append(f.appendField(line, []byte(column.Name), false), f.delimiter...)
		}
		c.send(&pgproto3.CopyData{Data: append(line[:len(line)-1], '\n')})
	}
	return f.lines(columns, c.zone())
}

// binarySignature starts a binary COPY. Clients expect it in the same message as the first row.
const binarySignature = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"

func (c *session) copyOut(ctx context.Context, p *portal) (tag string, _ error) {
	f, err := parseCopyFormat(p.Copy.Options)
	if err != nil {
		return "", c.refuse(ctx, err)
	}
	var count int64
	err = c.work(ctx, p, func() error {
		if err := c.start(p); err != nil {
			return err
		}
		write, signature := c.beginCopy(f, p.columns), ""
		if f.format == "binary" {
			signature = binarySignature
		}
		err := c.stream(p, 0, &count, func(out []byte, row warehouse.Row) ([]byte, error) {
			start := len(out) + 1
			out, err := write(out, row)
			if err == nil && signature != "" {
				out, signature = slices.Insert(out, start+4, []byte(signature)...), ""
				binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start))
			}
			return out, err
		})
		if errors.Is(err, io.EOF) && f.format == "binary" {
			c.send(&pgproto3.CopyData{Data: []byte(signature + "\xff\xff")})
		}
		if errors.Is(err, io.EOF) {
			c.send(&pgproto3.CopyDone{})
		}
		return err
	})
	return "COPY " + strconv.FormatInt(count, 10), err
}
