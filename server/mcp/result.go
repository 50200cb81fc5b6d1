package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/vintage-data/vintage/internal/fault"
)

const (
	defaultItems, maxItems = 100, 1000
	// maxResultBytes bounds the lists of one result, as JSON, since an agent must hold all of it in mind.
	maxResultBytes = 64 << 10
)

// extent is part of each result that can be cut short.
type extent struct {
	Partial bool `json:"partial"`
	// Note says what was left out, and how to get it.
	Note string `json:"note,omitempty"`
}

func (e *extent) leaveOut(note string) {
	e.Partial, e.Note = true, strings.TrimSpace(e.Note+" "+note)
}

// limited is part of the arguments of each tool that gives a list.
type limited struct {
	Limit uint `json:"limit,omitempty" jsonschema:"The most to return: 100 by default, and never more than 1000."`
}

func (l limited) most() int { return int(min(cmp.Or(l.Limit, defaultItems), maxItems)) }

// budget is the bytes that a result has left.
type budget int

// take tells whether a value fits, and if so counts it.
func (b *budget) take(value any) bool {
	encoded, err := encode(value)
	if err != nil || len(encoded) > int(*b) {
		return false
	}
	*b -= budget(len(encoded))
	return true
}

// fit keeps the first items that the budget has room for, and tells whether that is all of them.
func fit[S ~[]T, T any](b *budget, items *S) bool {
	for i, item := range *items {
		if !b.take(item) {
			*items = (*items)[:i]
			return false
		}
	}
	return true
}

// encode is JSON that keeps < and & as they are, for whoever reads it.
func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

// quoteLargeIntegers makes a string of each integer in a document that a client would round by reading it as a float.
func quoteLargeIntegers(document []byte) []byte {
	const largestSafe = 1<<53 - 1
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var out []byte
	copied := 0
	for {
		token, err := decoder.Token()
		if err != nil {
			return append(out, document[copied:]...)
		}
		number, _ := token.(json.Number)
		if n, err := number.Int64(); err == nil && (n > largestSafe || n < -largestSafe) {
			end := int(decoder.InputOffset())
			out, copied = strconv.AppendQuote(append(out, document[copied:end-len(number)]...), number.String()), end
		}
	}
}

// reads marks a tool that changes nothing, and drafts one that changes only the caller's drafts and plans.
func reads() *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
}

func drafts() *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
}

// add offers a tool. Its result goes both as text and as structured content, and its error to the agent.
func add[In, Out any](t tools, s *sdk.Server, tool *sdk.Tool, do func(context.Context, In) (Out, error)) {
	sdk.AddTool(s, tool, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (_ *sdk.CallToolResult, _ any, err error) {
		defer fault.Recover(ctx, t.logger, &err)
		out, err := do(ctx, in)
		if err != nil {
			return nil, nil, err
		}
		encoded, err := encode(out)
		encoded = quoteLargeIntegers(encoded)
		text := &sdk.TextContent{Text: string(encoded)}
		return &sdk.CallToolResult{Content: []sdk.Content{text}, StructuredContent: json.RawMessage(encoded)}, nil, err
	})
}
