package types_test

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/server/pgwire/internal/sqlstate"
	"github.com/vintage-data/vintage/server/pgwire/internal/types"
	"github.com/vintage-data/vintage/warehouse"
)

// scalars are the types that [types.Type.Parse] reads and that have a binary form.
var scalars = []*types.Type{
	types.Bool, types.Bytea, types.Int2, types.Int4, types.Int8, types.OID, types.Float4, types.Float8, types.Numeric,
	types.Text, types.Date, types.Time, types.Timestamp, types.Timestamptz,
}

func encode(t *testing.T, typ *types.Type, v warehouse.Value, inBinary bool) []byte {
	data, err := typ.Encoder(inBinary, time.UTC)(nil, &v)
	require.NoError(t, err, typ.Name)
	return data
}

// refused requires that an error has a code for the client.
func refused(t *testing.T, err error) bool {
	if err != nil {
		require.ErrorAs(t, err, new(*sqlstate.Error))
	}
	return err != nil
}

// FuzzTextParameter holds that each type refuses a text, or gives a value that is read back from its text and its binary form.
func FuzzTextParameter(f *testing.F) {
	for _, seed := range []string{
		"on", " -32768 ", "4294967295", "1e-37", "-1234567890123456789012345678.0123456789", "NaN", "-Infinity", `\x00ff`, "epoch",
		"0001-01-01", "9999-12-31 23:59:59.9999994+05:30", "23:59:59.999999", `{a,"b,\"",NULL}`, "[1:2000000000]={a}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if items, err := types.ParseArray(text); !refused(t, err) {
			require.LessOrEqual(t, len(items), len(text))
		}
		for _, typ := range scalars {
			v, err := typ.Parse(text, time.UTC)
			if refused(t, err) {
				continue
			}
			want := string(encode(t, typ, v, false))
			decoded, err := typ.FromBinary(encode(t, typ, v, true))
			require.NoError(t, err, typ.Name)
			for _, form := range []string{want, decoded} {
				again, err := typ.Parse(form, time.UTC)
				require.NoError(t, err, typ.Name)
				if got := string(encode(t, typ, again, false)); typ == types.Numeric {
					require.True(t, v.Decimal().Equal(again.Decimal()), "%s became %s", want, got)
				} else {
					require.Equal(t, want, got, typ.Name)
				}
			}
		}
	})
}

func words(numbers ...uint32) (data []byte) {
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint32(data, n)
	}
	return data
}

// FuzzBinaryParameter holds that each type refuses some bytes or gives a text of bounded size, and that an integer
// or a time is the one that was sent.
func FuzzBinaryParameter(f *testing.F) {
	for _, seed := range [][]byte{
		{}, {1}, {0x80, 0}, words(1 << 31), words(0, 86_400), words(1<<31-1, 1), words(1, 2, 3, 4),
		words(2<<16, 0x4000<<16|2, 12<<16|5000), // -12.50
		words(1, 1, 23, 2, 1, 4, 7, 1<<32-1),    // {7,NULL}
		words(1, 0, 23, 1<<31-1, 1),             // An array that only claims to have many items.
		words(1<<31-1, 0, 23),                   // One that claims many dimensions.
		append(words(1<<16|32767, 32767), 0, 1), // A numeric of 160,000 digits, and an array of it.
		append(words(1, 0, 1700, 1, 1, 10, 1<<16|32767, 32767), 0, 1),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, typ := range types.All {
			text, err := typ.FromBinary(data)
			if refused(t, err) {
				continue
			}
			require.LessOrEqual(t, len(text), 200*(1+len(data)), typ.Name)
			if !slices.Contains(scalars, typ) || typ.Size < 2 || typ.Kind == warehouse.Float {
				continue
			}
			if v, err := typ.Parse(text, time.UTC); !refused(t, err) {
				require.Equal(t, data, encode(t, typ, v, true), "%s %s", typ.Name, text)
			}
		}
	})
}

// FuzzZone holds that a session's time zone is refused, or is read back from the name that the session reports.
func FuzzZone(f *testing.F) {
	for _, seed := range []string{"europe/paris", "-3.5", "INTERVAL '+05:30'", "GMT+3", "<+03>-03", "../UTC", "Local"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		zone, err := types.SessionZone(name)
		if refused(t, err) {
			return
		}
		again, err := types.SessionZone(zone.String())
		require.NoError(t, err)
		at := time.Date(2024, 7, 1, 0, 0, 0, 0, time.UTC)
		require.Equal(t, at.In(zone).Format(time.RFC3339), at.In(again).Format(time.RFC3339))
	})
}
