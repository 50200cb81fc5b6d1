package bulk_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/internal/format/bulk"
)

func TestCopyWritesEveryByteInOrder(t *testing.T) {
	content := make([]byte, 5<<20+3)
	_, err := rand.NewChaCha8([32]byte{}).Read(content)
	require.NoError(t, err)
	var out bytes.Buffer
	size, err := bulk.Copy(t.Context(), &out, iotest.DataErrReader(bytes.NewReader(content)))
	require.NoError(t, err)
	require.EqualValues(t, len(content), size)
	require.True(t, bytes.Equal(content, out.Bytes()))
}

func TestCopyReportsWhatStoppedIt(t *testing.T) {
	failure := errors.New("no room")
	_, err := bulk.Copy(t.Context(), io.Discard, iotest.ErrReader(failure))
	require.ErrorIs(t, err, failure)

	r, full := io.Pipe()
	require.NoError(t, r.CloseWithError(failure))
	_, err = bulk.Copy(t.Context(), full, iotest.DataErrReader(strings.NewReader("the last block")))
	require.ErrorIs(t, err, failure)

	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(failure)
	_, err = bulk.Copy(ctx, io.Discard, strings.NewReader("a"))
	require.ErrorIs(t, err, failure)
}
