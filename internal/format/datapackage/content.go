package datapackage

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/charset"
	"github.com/vintage-data/vintage/internal/naming"
)

// The formats of a foreign resource, beside [CSV] and [Parquet].
const (
	formatTSV   = "tsv"
	formatJSON  = "json"
	formatLines = "jsonl"
	formatXLSX  = "xlsx"
	// formatText is a table only if its resource says so.
	formatText    = "txt"
	formatGeoJSON = "geojson"
)

// readable has the formats that hold tables, and whether they can be read.
var readable = map[string]bool{
	CSV: true, formatTSV: true, formatJSON: true, formatLines: true, formatXLSX: true, Parquet: true, formatText: true,
	"xls": false, "xlsb": false, "ods": false,
}

// otherNames has the media types of formats, and their other extensions.
var otherNames = map[string]string{
	"text/csv": CSV, "text/tab-separated-values": formatTSV, "tab": formatTSV, "application/json": formatJSON, "inline": formatJSON,
	"ndjson": formatLines, "application/x-ndjson": formatLines, "xlsm": formatXLSX, "application/vnd.apache.parquet": Parquet,
	"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": formatXLSX,
	"text": formatText, "dat": formatText, "topojson": formatGeoJSON,
}

// findFormat goes by the format, then the file's name, then the media type. It also takes the inline data.
func (r *ForeignResource) findFormat() string {
	s, extension := r.stated, ""
	if len(s.Path) > 0 {
		extension = path.Ext(strings.TrimSuffix(strings.ToLower(s.Path[0]), ".gz"))
	} else if text := ""; json.Unmarshal(s.Data, &text) == nil {
		r.inline = []byte(text)
	} else if s.Data != nil {
		r.inline = s.Data
		return formatJSON
	}
	mediaType, _, _ := strings.Cut(s.MediaType, ";")
	for _, name := range []string{s.Format, extension, mediaType} {
		name = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), ".")
		name = cmp.Or(otherNames[name], name)
		if _, known := readable[name]; known || name == formatGeoJSON {
			return name
		}
	}
	return cmp.Or(s.Format, strings.TrimPrefix(extension, "."), formatText)
}

// isText tells whether the format is delimited text or JSON.
func (r *ForeignResource) isText() bool { return r.format != formatXLSX && r.format != Parquet }

func (r *ForeignResource) isJSON() bool { return r.format == formatJSON || r.format == formatLines }

// checkLayout refuses what the descriptor asks for and the format cannot do.
func (r *ForeignResource) checkLayout() error {
	d := r.dialect
	_, knownEncoding := charset.Lookup(r.encoding())
	switch rows := d.HeaderRows; {
	case r.isText() && !knownEncoding:
		return fault.Invalid("encoding", "%s is not an encoding such as utf-8, utf-16le or windows-1252", fault.Quote(r.stated.Encoding))
	case len(r.paths) > 1 && (!r.isText() || len(d.CommentRows) > 0):
		return fault.Invalid("path", "several files must be delimited text or JSON, with no commentRows")
	case !r.isText() && (len(d.CommentRows) > 0 || d.CommentChar != ""):
		return fault.Invalid("dialect", "only delimited text and JSON can have comments")
	case !r.isText() && len(rows) > 0 && rows[len(rows)-1]-rows[0] >= len(rows):
		return fault.Invalid("dialect.headerRows", "must follow one another in a sheet")
	}
	return nil
}

// encoding is the stated one by its WHATWG name, or "" for UTF-8.
func (r *ForeignResource) encoding() string {
	switch name := strings.ToLower(r.stated.Encoding); name {
	case "utf-8", "utf8", "utf-8-sig", "ascii", "us-ascii":
	case "cp932":
		return "shift_jis"
	case "cp949":
		return "euc-kr"
	default:
		if len(r.paths) > 0 {
			return name
		}
	}
	return ""
}

func (r *ForeignResource) parts() int { return max(len(r.paths), 1) }

// place names a part in a message.
func (r *ForeignResource) place(part int) string {
	if len(r.paths) == 0 {
		return "the data of " + naming.Storable(r.Name)
	}
	return r.paths[part]
}

// open returns a part as it is stored.
func (r *ForeignResource) open(ctx context.Context, part int) (io.ReadCloser, error) {
	if len(r.paths) == 0 {
		return io.NopCloser(bytes.NewReader(r.inline)), nil
	}
	file, _, err := openFile(r.files, r.paths[part])
	return readCloser{&watchedReader{ctx, file, MaxBytes}, file}, err
}

type readCloser struct {
	io.Reader
	io.Closer
}

// watchedReader fails when its context ends, or its bytes run out.
type watchedReader struct {
	ctx       context.Context
	in        io.Reader
	bytesLeft int64
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	if w.bytesLeft -= int64(n); w.bytesLeft < 0 {
		return 0, fault.TooLarge("a file has at most %d GiB, packed or unpacked", MaxBytes>>30)
	}
	return n, cmp.Or(context.Cause(w.ctx), err)
}

// text is a part that is unpacked and in UTF-8.
type text struct {
	readCloser
	// converted says that it was in another encoding.
	converted bool
}

func (r *ForeignResource) openText(ctx context.Context, part int) (text, error) {
	const sampleBytes = 64 << 10
	file, err := r.open(ctx, part)
	if err != nil {
		return text{}, err
	}
	in := bufio.NewReaderSize(file, sampleBytes)
	if start, _ := in.Peek(2); string(start) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return text{}, errors.Join(err, file.Close())
		}
		in = bufio.NewReaderSize(&watchedReader{ctx, unpacked, MaxBytes}, sampleBytes)
	}
	sample, err := in.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return text{}, errors.Join(err, file.Close())
	}
	start := string(sample[:bytes.LastIndexAny(sample, "\r\n")+1])
	encoding, _ := charset.Lookup(r.encoding())
	marked := bytes.HasPrefix(sample, []byte("\uFEFF"))
	wide := bytes.HasPrefix(sample, []byte("\xff\xfe")) || bytes.HasPrefix(sample, []byte("\xfe\xff"))
	converted := wide || !marked && encoding != charset.UTF8
	// Most encodings accept any bytes, so decoding would not fail.
	if converted && utf8.ValidString(start) && !naming.IsASCII(start) && !strings.Contains(start, "\x00") {
		err := fault.Invalid("", "the resource's encoding is %s, but this looks like UTF-8: set it to utf-8", r.stated.Encoding)
		return text{}, errors.Join(err, file.Close())
	}
	return text{readCloser{charset.NewReader(in, encoding), file}, converted}, nil
}

// start returns the beginning of the text.
func (r *ForeignResource) start() ([]byte, error) {
	in, err := r.openText(context.Background(), 0)
	if err != nil {
		return nil, r.locate(0, err)
	}
	defer in.Close()
	start, err := io.ReadAll(io.LimitReader(in, 4096))
	return start, r.locate(0, err)
}

// locate puts a part's name before an error, which may be nil. One that is of no kind is damage to the file.
func (r *ForeignResource) locate(part int, err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, fault.ErrTooLarge) || errors.Is(err, fault.ErrUnavailable):
		return fmt.Errorf("%s: %w", r.place(part), err)
	}
	return unreadable(r.place(part), err)
}

var hashes = map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// checkHash compares the parts, one after another, with the size and hash that are stated.
func (r *ForeignResource) checkHash(ctx context.Context) error {
	s := r.stated
	if len(r.paths) == 0 || s.Hash == "" && s.Bytes == "" {
		return nil
	}
	algorithm, want, named := strings.Cut(strings.ToLower(s.Hash), ":")
	if !named {
		algorithm, want = "md5", algorithm
	}
	if hashes[algorithm] == nil {
		return r.locate(0, fault.Invalid("", "the hash %s cannot be checked: use md5, sha1, sha256 or sha512", fault.Quote(algorithm)))
	}
	sum, size := hashes[algorithm](), int64(0)
	for part := range r.paths {
		file, err := r.open(ctx, part)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.MultiWriter(sum, counter{&size}), file)
		if err := errors.Join(err, file.Close()); err != nil {
			return r.locate(part, err)
		}
	}
	switch found, name := hex.EncodeToString(sum.Sum(nil)), strings.Join(r.paths, " + "); {
	case s.Bytes != "" && string(s.Bytes) != strconv.FormatInt(size, 10):
		return fault.Invalid("", "%s has %d bytes, and the descriptor says %s", name, size, s.Bytes)
	case s.Hash != "" && found != want:
		return fault.Invalid("", "%s has the %s hash %s, and the descriptor says %s", name, algorithm, found, fault.Quote(want))
	}
	return nil
}
