package tabular

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// Limits on the parts of a workbook that are held in memory.
const (
	maxIndexBytes   = 64 << 20
	maxStringsBytes = 1 << 30
)

// workbook reads xlsx. The streaming reader of excelize does not tell text from a number or a date,
// and takes damaged XML for the end of a sheet, so it cannot keep this package's promises.
type workbook struct {
	entries map[string]*zip.File
	// index is the path of the part that lists the sheets.
	index string
	// ours says that Vintage wrote the workbook, and no spreadsheet has saved it since.
	ours     bool
	from1904 bool
	// uncalculated is set by a program that leaves formulas for a spreadsheet to work out.
	uncalculated bool
	styles       []numberStyle
	// strings are loaded from stringsPath when they are first needed.
	strings     []string
	stringsPath string
}

// asWorkbook returns nil for any other zip.
func asWorkbook(archive *zip.Reader) *workbook {
	b := &workbook{entries: map[string]*zip.File{}}
	for _, entry := range archive.File {
		b.entries[strings.ToLower(strings.TrimPrefix(entryName(entry), "/"))] = entry
	}
	b.index = "xl/workbook.xml"
	links, _ := b.linksOf("") // Without them, the usual place is tried.
	for _, link := range links {
		if link.kind == "officeDocument" && b.isIndex(link.location) {
			b.index = link.location
		}
	}
	if b.entries[b.index] == nil {
		return nil
	}
	return b
}

// isIndex tells a workbook's main part from that of another kind of document.
func (b *workbook) isIndex(location string) bool {
	var root struct{ XMLName xml.Name }
	return b.decode(location, &root) == nil && root.XMLName.Local == "workbook"
}

func (f *File) addSheets(ctx context.Context, b *workbook, prefix string) error {
	var index struct {
		Writer struct {
			Name string `xml:"appName,attr"`
		} `xml:"fileVersion"`
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			Due bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Link  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := b.decode(b.index, &index); err != nil {
		return err
	}
	b.from1904, b.uncalculated = index.Properties.From1904, index.Calculation.Due
	b.ours = index.Writer.Name == writerName
	paths, err := b.readLinks()
	if err != nil {
		return err
	}
	for _, sheet := range index.Sheets {
		if sheet.Link == "" && sheet.State == "veryHidden" {
			continue // It is a module of macros.
		}
		name, location := prefix+sheet.Name, paths[sheet.Link]
		p := part{name: name, read: func(r *reading) (*Table, error) { return r.sheet(b, location) }}
		empty, err := b.isEmpty(ctx, location)
		if err != nil {
			return fault.At(name, err)
		}
		p.hidden = empty || sheet.State != "" && sheet.State != "visible"
		if p.hidden && !empty {
			f.Skipped = append(f.Skipped, fmt.Sprintf("left out the hidden sheet %s; to read it, set %s", fault.Quote(name), option("sheet")))
		}
		if err := f.add(p); err != nil {
			return err
		}
	}
	return nil
}

// link is a relationship from one part of a workbook to another.
type link struct {
	id, kind, location string
}

// linksOf returns the relationships of a part, or of the whole package if the part is "".
func (b *workbook) linksOf(part string) ([]link, error) {
	var stored struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	folder, name := path.Split(part)
	if err := b.decode(folder+"_rels/"+name+".rels", &stored); err != nil {
		return nil, err
	}
	var links []link
	for _, l := range stored.All {
		location := strings.ToLower(strings.ReplaceAll(l.Target, `\`, "/"))
		if !path.IsAbs(location) {
			location = folder + location
		}
		location = path.Join("/", location)[1:]
		if plain, err := url.PathUnescape(location); err == nil && b.entries[location] == nil {
			location = strings.ToLower(plain)
		}
		links = append(links, link{l.ID, path.Base(l.Type), location})
	}
	return links, nil
}

// readLinks returns the path of each of the workbook's parts by its id, and reads the styles.
func (b *workbook) readLinks() (map[string]string, error) {
	links, err := b.linksOf(b.index)
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for _, link := range links {
		paths[link.id] = link.location
		switch link.kind {
		case "sharedStrings":
			b.stringsPath = link.location
		case "styles":
			if err := b.readStyles(link.location); err != nil {
				return nil, err
			}
		}
	}
	return paths, nil
}

// xmlPart streams a part of the workbook. It holds nothing that needs closing.
type xmlPart struct {
	*xml.Decoder
	in *boundedReader
}

// boundedReader keeps package xml, which has no limit of its own, from gathering a huge token.
type boundedReader struct {
	io.Reader
	bytesLeft int64
}

func (r *boundedReader) Read(p []byte) (int, error) {
	if r.bytesLeft <= 0 {
		return 0, fault.TooLarge("the workbook has a row, a text or an index of more than %d MiB", maxIndexBytes>>20)
	}
	n, err := r.Reader.Read(p)
	r.bytesLeft -= int64(n)
	return n, err
}

// resetLimit resets the limit on how much may be read.
func (p xmlPart) resetLimit() { p.in.bytesLeft = maxIndexBytes }

func (b *workbook) open(location string) (xmlPart, error) {
	entry := b.entries[location]
	if entry == nil {
		return xmlPart{}, damaged("workbook", fmt.Errorf("it lacks %s", fault.Quote(location)))
	}
	content, err := entry.Open()
	if err != nil {
		return xmlPart{}, damaged("workbook", err)
	}
	in := &boundedReader{content, maxIndexBytes}
	return xmlPart{xml.NewDecoder(bufio.NewReaderSize(in, 32<<10)), in}, nil
}

func (b *workbook) decode(location string, into any) error {
	p, err := b.open(location)
	if err != nil {
		return err
	}
	if err := p.Decode(into); err != nil {
		return damaged("workbook", err)
	}
	return nil
}

func (b *workbook) loadStrings(ctx context.Context) error {
	if b.strings != nil || b.entries[b.stringsPath] == nil {
		return nil
	}
	if b.entries[b.stringsPath].UncompressedSize64 > maxStringsBytes {
		return fault.TooLarge("a workbook has at most %d GiB of distinct text: save it as CSV", maxStringsBytes>>30)
	}
	p, err := b.open(b.stringsPath)
	if err != nil {
		return err
	}
	for texts := []string{}; ctx.Err() == nil; p.resetLimit() {
		token, err := p.RawToken()
		if errors.Is(err, io.EOF) {
			b.strings = texts
			return nil
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "si" {
			var c content
			c, err = p.content("si", true)
			texts = append(texts, c.text)
		}
		if err != nil {
			return damaged("workbook", err)
		}
	}
	return context.Cause(ctx)
}
