package server

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/vintage-data/vintage/internal/format/arrowstream"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/server/internal/gate"
	"github.com/vintage-data/vintage/server/internal/param"
	"github.com/vintage-data/vintage/warehouse"
)

const (
	workbookType = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	parquetType  = "application/vnd.apache.parquet"
	arrowType    = "application/vnd.apache.arrow.stream"
)

// These outputs have writers of their own.
const (
	parquetOutput tabular.Output = "parquet"
	arrowOutput   tabular.Output = "arrow"
)

var contentTypes = map[tabular.Output]string{
	tabular.JSON:      "application/json",
	tabular.CSV:       "text/csv; charset=utf-8",
	tabular.ExcelCSV:  "text/csv; charset=utf-8",
	tabular.Text:      "text/plain; charset=utf-8",
	tabular.XLSX:      workbookType,
	tabular.TypedJSON: "application/json",
	parquetOutput:     parquetType,
	arrowOutput:       arrowType,
}

// negotiate chooses by the format parameter, and without one by the Accept header.
func negotiate(format, accept string) (tabular.Output, error) {
	if format != "" {
		return tabular.Output(format), nil
	}
	if accept == "" {
		return tabular.JSON, nil
	}
	var best tabular.Output
	bestWeight := 0.0
	for offer := range strings.SplitSeq(accept, ",") {
		mediaType, params, _ := mime.ParseMediaType(offer)
		output := map[string]tabular.Output{
			"application/json": tabular.JSON, "application/*": tabular.JSON, "*/*": tabular.JSON,
			"text/csv": tabular.CSV, "text/*": tabular.CSV, "text/plain": tabular.Text, workbookType: tabular.XLSX,
			parquetType: parquetOutput, arrowType: arrowOutput,
		}[mediaType]
		if output == tabular.CSV && params["profile"] == "excel" {
			output = tabular.ExcelCSV
		}
		if output == tabular.JSON && params["profile"] == "typed" {
			output = tabular.TypedJSON
		}
		weight, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			weight = 1
		}
		if strings.HasSuffix(mediaType, "*") {
			weight *= 0.999 // A type that is named beats a wildcard.
		}
		if output != "" && weight > bestWeight {
			best, bestWeight = output, weight
		}
	}
	if best == "" {
		const types = "application/json, application/json;profile=typed, text/csv, text/csv;profile=excel, text/plain, " +
			parquetType + ", " + arrowType + " or " + workbookType
		return "", &gate.Failure{Status: http.StatusNotAcceptable, Message: "accept " + types}
	}
	return best, nil
}

// rowsOperation documents that op answers with rows.
func rowsOperation(op huma.Operation) huma.Operation {
	text := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	binary := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	const description = `The rows. As typed-json they are the "rows" of an object, whose "columns" have their names and types.`
	op.Responses = map[string]*huma.Response{"200": {Description: description, Content: map[string]*huma.MediaType{
		"application/json": {Schema: &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true}}},
		"text/csv":         text,
		"text/plain":       text,
		workbookType:       binary,
		parquetType:        binary,
		arrowType:          binary,
	}}}
	return op
}

// streamRows reads the first batch before it answers, so that most failures still get a status.
func streamRows(
	ctx context.Context, r *gate.Request, in param.Formatted, read func() (warehouse.Reader, error),
) (*huma.StreamResponse, error) {
	output, err := negotiate(in.Format, in.Accept)
	if err != nil {
		return nil, err
	}
	rows, err := r.Read(ctx, read)
	if err != nil {
		return nil, err
	}
	first, err := rows.Next(ctx)
	if err != nil && !errors.Is(err, io.EOF) {
		_ = rows.Close() // The first error is the one to report.
		return nil, err
	}
	return stream(r, contentTypes[output], func(w io.Writer) error {
		return writeRows(ctx, w, output, &primedReader{Reader: rows, first: first, err: err})
	}), nil
}

// writeRows closes the reader.
func writeRows(ctx context.Context, w io.Writer, output tabular.Output, rows warehouse.Reader) error {
	switch output {
	case parquetOutput:
		return tabular.WriteParquet(ctx, w, rows)
	case arrowOutput:
		return arrowstream.Write(ctx, w, rows)
	}
	return tabular.Write(ctx, w, output, rows)
}

// stream cuts the connection if write fails, or the client stalls.
func stream(r *gate.Request, contentType string, write func(io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", contentType)
		if err := write(r.Writer(ctx.BodyWriter())); err != nil {
			r.Abort(ctx.Context(), err)
		}
	}}
}

// primedReader replays the result of the first call of Next, and then reads on.
type primedReader struct {
	warehouse.Reader
	first warehouse.Batch
	err   error
}

func (r *primedReader) Next(ctx context.Context) (warehouse.Batch, error) {
	if first := r.first; first != nil || r.err != nil {
		r.first = nil
		return first, r.err
	}
	return r.Reader.Next(ctx)
}
