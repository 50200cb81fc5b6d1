package forms

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/store"
)

const (
	chunkBytes   = 1 << 20
	maxFileBytes = 1 << 30
)

// ErrFileGone is a file that has been used, has expired, or has made way for newer ones.
var ErrFileGone = fault.NotFound("the file is no longer kept: choose it again")

// File describes a stored file. It is part 0, which is written last, and the chunks are numbered from 1.
type File struct {
	Name   string
	Size   int64
	SHA256 string
	Chunks int
}

// SaveFile stores a file under a key that has not been used.
func (s Store) SaveFile(ctx context.Context, key Key, name string, content io.Reader) (_ File, err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, s.RemoveFile(context.WithoutCancel(ctx), key))
		}
	}()
	if _, err := s.exec(ctx, key.User, `DELETE FROM vintage_form_files WHERE owner = ?0 AND id NOT IN (
		SELECT id FROM vintage_form_files WHERE owner = ?0 GROUP BY id ORDER BY max(created_at) DESC LIMIT ?1)`,
		key.User, maxFiles-1); err != nil {
		return File{}, err
	}
	file, hash := File{Name: name}, sha256.New()
	for chunk := new(bytes.Buffer); ; chunk.Reset() {
		n, err := chunk.ReadFrom(io.LimitReader(io.TeeReader(content, hash), chunkBytes))
		if err != nil {
			return File{}, fault.Invalid("file", "the file did not arrive whole: %v", err)
		}
		if n == 0 {
			break
		}
		file.Chunks, file.Size = file.Chunks+1, file.Size+n
		if file.Size > maxFileBytes {
			return File{}, fault.TooLarge("a page takes a file of at most %d GiB: zip it, or use vintage import", maxFileBytes>>30)
		}
		if err := s.savePart(ctx, key, file.Chunks, chunk.Bytes()); err != nil {
			return File{}, err
		}
	}
	file.SHA256 = hex.EncodeToString(hash.Sum(nil))
	encoded, _ := json.Marshal(file) // It is plain data.
	return file, s.savePart(ctx, key, 0, encoded)
}

func (s Store) savePart(ctx context.Context, key Key, number int, data []byte) error {
	_, err := s.exec(ctx, key.User, "INSERT INTO vintage_form_files VALUES (?, ?, ?, ?, ?)",
		key.id(), number, key.User, s.db.Now(), key.seal(data, strconv.Itoa(number)))
	return err
}

func (s Store) part(ctx context.Context, key Key, number int) ([]byte, error) {
	rows, err := store.Query[struct{ Data []byte }](ctx, s.db,
		"SELECT data FROM vintage_form_files WHERE id = ? AND number = ? AND created_at > ? - ?",
		key.id(), number, s.db.Now(), fileLife.Microseconds())
	if err != nil {
		return nil, err
	}
	if len(rows) > 0 {
		if data := key.open(rows[0].Data, strconv.Itoa(number)); data != nil {
			return data, nil
		}
	}
	return nil, ErrFileGone
}

// File describes a stored file, or is [ErrFileGone].
func (s Store) File(ctx context.Context, key Key) (file File, _ error) {
	data, err := s.part(ctx, key, 0)
	if err != nil {
		return file, err
	}
	err = json.Unmarshal(data, &file)
	return file, err
}

// ReadFile reads a stored file from its start. If the file is removed meanwhile, a read fails.
func (s Store) ReadFile(ctx context.Context, key Key, file File) io.Reader {
	return &fileReader{left: file.Chunks, chunk: func(left int) ([]byte, error) { return s.part(ctx, key, file.Chunks-left+1) }}
}

type fileReader struct {
	left    int
	chunk   func(left int) ([]byte, error)
	current bytes.Reader
}

func (r *fileReader) Read(into []byte) (int, error) {
	if r.current.Len() == 0 && r.left > 0 {
		data, err := r.chunk(r.left)
		if err != nil {
			return 0, err
		}
		r.current.Reset(data)
		r.left--
	}
	return r.current.Read(into)
}

// RemoveFile does nothing if there is no such file.
func (s Store) RemoveFile(ctx context.Context, key Key) error {
	_, err := s.exec(ctx, key.User, "DELETE FROM vintage_form_files WHERE id = ?", key.id())
	return err
}
