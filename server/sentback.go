package server

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// A GET often returns more fields than the matching save accepts. So that a client can read, edit and
// save, such a save also accepts the reply, and converts it to its own body before validation.

// members is a JSON object whose values are not decoded.
type members map[string]json.RawMessage

// acceptsReply makes op also accept the reply of another operation. toBody converts that reply, and
// returns nil for any other body.
func acceptsReply(op huma.Operation, reply string, toBody func(members) members) huma.Operation {
	op.Description = strings.TrimSpace(op.Description + " The body can also be " + reply + ", as it was read. Its revision is then checked.")
	op.Middlewares = append(op.Middlewares, func(ctx huma.Context, next func(huma.Context)) { next(rewrittenBody{ctx, toBody}) })
	return op
}

type humaContext = huma.Context

type rewrittenBody struct {
	humaContext
	toBody func(members) members
}

// Unwrap lets huma's adapters find their own context.
func (c rewrittenBody) Unwrap() huma.Context { return c.humaContext }

// BodyReader leaves a body that cannot be read, or is too long, for huma to refuse.
func (c rewrittenBody) BodyReader() io.Reader {
	original := c.humaContext.BodyReader()
	if original == nil {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(original, maxBodyBytes))
	if err != nil {
		return failedReader{err}
	}
	var given members
	if json.Unmarshal(data, &given) == nil {
		if body := c.toBody(given); body != nil {
			data = body.encode()
		}
	}
	return io.MultiReader(bytes.NewReader(data), original)
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

func (m members) encode() []byte {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(m) // They were decoded from JSON.
	return data.Bytes()
}

// object returns a member that is an object, or else nil.
func (m members) object(name string) (inner members) {
	_ = json.Unmarshal(m[name], &inner)
	return inner
}

// writable returns a conversion that drops the fields of a Reply that a Body does not have. A Reply is
// recognised by having the field marker.
func writable[Reply, Body any](s *server, marker string) func(members) members {
	schemas := s.api.OpenAPI().Components.Schemas
	read := huma.SchemaFromType(schemas, reflect.TypeFor[Reply]()).Properties
	written := huma.SchemaFromType(schemas, reflect.TypeFor[Body]()).Properties
	return func(reply members) members {
		if reply[marker] == nil {
			return nil
		}
		maps.DeleteFunc(reply, func(name string, _ json.RawMessage) bool { return read[name] != nil && written[name] == nil })
		return reply
	}
}

// innerDefinition takes the definition or declaration out of the reply that holds it. Of the
// revisions that the two give, it keeps the older.
func innerDefinition(reply members) members {
	inner, outer := reply.object("declaration"), reply
	if inner == nil {
		inner, outer = reply.object("definition"), reply.object("table")
	}
	if inner == nil {
		return nil
	}
	// A revision that is absent, or not a number, counts as zero.
	own, _ := strconv.Atoi(string(inner["revision"]))
	around, _ := strconv.Atoi(string(outer["revision"]))
	if around > 0 && (own == 0 || around < own) {
		inner["revision"] = outer["revision"]
	}
	if inner["table_id"] == nil && outer["id"] != nil {
		inner["table_id"] = outer["id"]
	}
	return inner
}
