package crypt

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/vintage-data/vintage/internal/fault"
)

// Temp is a temporary file that is written from its start to its end, and read anywhere. It is
// always encrypted, with AES-CTR under a key that is never stored: that is fast enough that no caller
// need know whether its store has a key.
//
// ReadAt is safe for concurrent use.
type Temp struct {
	file    *os.File
	named   bool
	block   cipher.Block
	writing cipher.Stream
	buffer  []byte
	size    int64
	// failure stops all later writes, since writing an offset again would reuse its key stream.
	failure error
}

// NewTemp makes a file in the system's temporary folder. The caller closes it.
func NewTemp() (*Temp, error) {
	key := make([]byte, 32)
	rand.Read(key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "vintage-")
	if err != nil {
		return nil, fault.Disk(err)
	}
	// Unlinking the open file, where the system allows it, means that a killed process leaves nothing behind.
	unlinkErr := os.Remove(file.Name())
	t := &Temp{file: file, named: unlinkErr != nil, block: block, buffer: make([]byte, 64<<10)}
	t.writing = t.streamAt(0)
	return t, nil
}

func (t *Temp) streamAt(offset int64) cipher.Stream {
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(t.block, counter[:])
	stream.XORKeyStream(skipped[:], skipped[:offset%aes.BlockSize])
	return stream
}

// Write appends, with no buffering.
func (t *Temp) Write(p []byte) (written int, err error) {
	for written < len(p) && t.failure == nil {
		part := t.buffer[:min(len(p)-written, len(t.buffer))]
		t.writing.XORKeyStream(part, p[written:written+len(part)])
		var n int
		n, t.failure = t.file.Write(part)
		written += n
	}
	t.size += int64(written)
	return written, fault.Disk(t.failure)
}

// ReadAt reads what has been written.
func (t *Temp) ReadAt(p []byte, offset int64) (int, error) {
	n, err := t.file.ReadAt(p, offset)
	if n > 0 {
		t.streamAt(offset).XORKeyStream(p[:n], p[:n])
	}
	return n, err
}

// Size counts the bytes written.
func (t *Temp) Size() int64 { return t.size }

// Reader reads all that has been written so far.
func (t *Temp) Reader() *io.SectionReader { return io.NewSectionReader(t, 0, t.size) }

// Close removes the file.
func (t *Temp) Close() error {
	err := t.file.Close()
	if t.named {
		err = errors.Join(err, os.Remove(t.file.Name()))
	}
	return err
}
