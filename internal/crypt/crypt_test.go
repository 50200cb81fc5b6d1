package crypt

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func newKey(t *testing.T) *Key {
	t.Helper()
	key, err := Generate()
	require.NoError(t, err)
	return key
}

func TestASealedValueOpensOnlyWithItsKeyAndPlace(t *testing.T) {
	key := newKey(t)
	sealed := key.SealText("salary", "row 1")
	require.NotEqual(t, sealed, key.SealText("salary", "row 1"))

	same, err := Parse([]byte("# a comment\n" + key.Text() + "\n"))
	require.NoError(t, err)
	value, err := same.OpenText(sealed, "row 1")
	require.NoError(t, err)
	require.Equal(t, "salary", value)

	_, err = newKey(t).OpenText(sealed, "row 1")
	require.Error(t, err)
	_, err = key.OpenText(sealed, "row 2")
	require.Error(t, err)
	for _, damaged := range []string{sealed[:len(sealed)-4], "AAAA", "in the clear"} {
		_, err = key.OpenText(damaged, "row 1")
		require.Error(t, err)
	}
}

func TestADigestDependsOnKeyPlaceAndValue(t *testing.T) {
	key := newKey(t)
	digest := key.Digest("a", "t")
	require.Equal(t, digest, key.Digest("a", "t"))
	require.NotContains(t, []string{key.Digest("b", "t"), key.Digest("a", "u"), key.Digest("", "ta"), newKey(t).Digest("a", "t")}, digest)
}

func TestNoKeyChangesNothing(t *testing.T) {
	var key *Key
	require.Equal(t, "a", key.SealText("a", "t"))
	require.Equal(t, "a", key.Digest("a", "t"))
	value, err := key.Open(key.Seal([]byte("a"), "t"), "t")
	require.NoError(t, err)
	require.Equal(t, "a", string(value))
}

func TestAKeyIsNeverShown(t *testing.T) {
	key := newKey(t)
	require.Regexp(t, `^&\{secret:0x[0-9a-f]+\}$`, fmt.Sprintf("%+v", key))
	for _, text := range []string{"", key.Text()[:70], key.Text() + "\n" + newKey(t).Text()} {
		_, err := Parse([]byte(text))
		require.EqualError(t, err, "this is not a key: a key is one line that starts with AGE-SECRET-KEY-1")
	}
}

func TestATemporaryFileReadsBackFromAnywhere(t *testing.T) {
	temp, err := NewTemp()
	require.NoError(t, err)
	defer temp.Close()
	content := []byte(strings.Repeat("a row of text\n", 5000))
	for _, part := range [][]byte{content[:5], content[5:69_000], content[69_000:]} {
		_, err := temp.Write(part)
		require.NoError(t, err)
	}
	whole, err := io.ReadAll(temp.Reader())
	require.NoError(t, err)
	require.Equal(t, content, whole)
	require.NoError(t, iotest.TestReader(io.NewSectionReader(temp, 65_500, 100), content[65_500:65_600]))

	stored, err := io.ReadAll(io.NewSectionReader(temp.file, 0, temp.Size()))
	require.NoError(t, err)
	require.Len(t, stored, len(content))
	require.False(t, bytes.Contains(stored, []byte("row of")))
}

func BenchmarkTemp(b *testing.B) {
	chunk := make([]byte, 1<<20)
	b.SetBytes(64 << 20)
	for b.Loop() {
		temp, err := NewTemp()
		require.NoError(b, err)
		for range 64 {
			_, err = temp.Write(chunk)
			require.NoError(b, err)
		}
		_, err = io.Copy(io.Discard, temp.Reader())
		require.NoError(b, err)
		require.NoError(b, temp.Close())
	}
}
