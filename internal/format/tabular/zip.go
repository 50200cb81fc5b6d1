package tabular

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// readZip refuses an archive that would unpack to too much.
func (f *File) readZip(data *io.SectionReader) (*zip.Reader, error) {
	archive, err := zip.NewReader(data, data.Size())
	// No entry's name is used as a path.
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damaged("zip or workbook", err)
	}
	if !ZipFits(archive, f.bytesLeft) {
		return nil, errTooLarge()
	}
	return archive, nil
}

// ZipFits reports whether an archive unpacks to at most limit bytes. Package zip holds each entry to
// its stated size, so the sum can be trusted.
func ZipFits(archive *zip.Reader, limit int64) bool {
	left := uint64(max(limit, 0))
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > left {
			return false
		}
		left -= entry.UncompressedSize64
	}
	return true
}

func (f *File) openZip(ctx context.Context, data *io.SectionReader) error {
	archive, err := f.readZip(data)
	if err != nil {
		return err
	}
	if book := asWorkbook(archive); book != nil {
		return f.addSheets(ctx, book, "")
	}
	for _, entry := range archive.File {
		if err := f.addEntry(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) addEntry(ctx context.Context, entry *zip.File) error {
	name := entryName(entry)
	switch format := formats[extension(name)]; {
	case name == "content.xml" || name == "xl/workbook.bin":
		return fault.Invalid("", "this is an .ods or .xlsb workbook: save it as .xlsx")
	case strings.HasSuffix(name, "/") || strings.HasPrefix(name, "__MACOSX/") || strings.HasPrefix(path.Base(name), "."):
		return nil
	case format == "":
		f.Skipped = append(f.Skipped, fmt.Sprintf("left out %s: its name is not that of a table's format", fault.Quote(name)))
		return nil
	case format == formatXLSX:
		return f.addWorkbook(ctx, entry, name)
	}
	var data *io.SectionReader
	p := part{name: name, read: func(r *reading) (_ *Table, err error) {
		if data == nil {
			if data, err = f.unpack(r.ctx, entry); err != nil {
				return nil, err
			}
		}
		return r.plain(name, data)
	}}
	prose := slices.Contains([]string{"readme", "license", "licence"}, strings.ToLower(Stem(name))) && extension(name) == ".txt"
	p.hidden = prose || entry.UncompressedSize64 == 0
	if p.hidden {
		f.Skipped = append(f.Skipped, fmt.Sprintf("left out %s: it is empty, or no table", fault.Quote(name)))
	}
	return f.add(p)
}

func (f *File) add(p part) error {
	if len(f.parts) == maxParts {
		return fault.TooLarge("a file holds at most %d tables", maxParts)
	}
	if slices.ContainsFunc(f.parts, func(other part) bool { return other.name == p.name }) {
		return fault.Invalid("", "the file holds %s twice", fault.Quote(p.name))
	}
	f.parts = append(f.parts, p)
	return nil
}

func (f *File) addWorkbook(ctx context.Context, entry *zip.File, name string) error {
	data, err := f.unpack(ctx, entry)
	if err != nil {
		return err
	}
	archive, err := f.readZip(data)
	if err != nil {
		return fault.At(name, err)
	}
	book := asWorkbook(archive)
	if book == nil {
		return fault.Invalid(name, "this is not an xlsx workbook")
	}
	for _, inner := range archive.File {
		f.bytesLeft -= int64(inner.UncompressedSize64)
	}
	return fault.At(name, f.addSheets(ctx, book, name+"/"))
}

func (f *File) unpack(ctx context.Context, entry *zip.File) (*io.SectionReader, error) {
	if entry.Flags&1 != 0 {
		return nil, fault.Invalid("", "the zip has a password: pack it with none")
	}
	packed, err := entry.Open()
	if err != nil {
		return nil, damaged("zip", err)
	}
	defer packed.Close()
	data, err := f.spool(ctx, unpacking{packed, "zip"})
	if err != nil {
		return nil, err
	}
	return f.gunzip(ctx, data)
}

// entryName returns the name with forward slashes. In a zip, a name that is not UTF-8 is in code page 437.
func entryName(entry *zip.File) string {
	name := entry.Name
	if strings.ToValidUTF8(name, "") != name {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // Every byte has a character.
	}
	return naming.Storable(strings.ReplaceAll(name, `\`, "/"))
}
