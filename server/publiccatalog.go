package server

import (
	"context"
	"net/http"
	"net/url"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/release"
)

// A visitor cannot choose these, so each page costs little.
const (
	publicPageSize = 20
	// sampledTables is how many of a release's tables show their first rows without being asked.
	sampledTables = 10
)

// publicList is a page of publications, with the links that lead on.
type publicList struct {
	Items       []release.Publication
	First, Next string
}

func newPublicList(address string, in pageRequest, page catalog.Page[release.Publication]) publicList {
	list, query := publicList{Items: page.Items}, url.Values{}
	if search := in.query.Get("search"); search != "" {
		query.Set("search", search)
	}
	if in.query.Get("cursor") != "" {
		list.First = address + "?" + query.Encode()
	}
	if page.NextCursor != "" {
		query.Set("cursor", page.NextCursor)
		list.Next = address + "?" + query.Encode()
	}
	return list
}

func (in pageRequest) paging() catalog.Paging {
	return catalog.Paging{Cursor: in.query.Get("cursor"), Limit: publicPageSize}
}

func (s *server) catalogPage(ctx context.Context, in pageRequest) (publicPage, error) {
	search := in.query.Get("search")
	found, err := s.Releases.SearchPublications(ctx, search, in.paging())
	return publicPage{Title: "Published data", Home: in.home, template: "catalog.html", status: http.StatusOK, Data: struct {
		publicList
		Search string
	}{newPublicList(in.home, in, found), search}}, err
}

type releasePage struct {
	publication
	LinkedData schemaDataset
	Others     publicList
	// Newest is the dataset's newest release that can be read, if that is a later one.
	Newest *release.Publication
	// Asked has the tables whose first rows were asked for, and Samples those that could be read.
	Asked   map[string]bool
	Samples map[string]release.Sample
}

func (s *server) releasePage(ctx context.Context, in pageRequest) (publicPage, error) {
	found, err := s.Releases.Publication(ctx, in.id)
	if err != nil {
		return publicPage{}, err
	}
	others, err := s.Releases.OtherPublications(ctx, in.id, in.paging())
	if err != nil {
		return publicPage{}, err
	}
	p := locateAt(in.home, found)
	page := releasePage{publication: p, LinkedData: p.schemaOrg(), Others: newPublicList(p.URL, in, others), Asked: map[string]bool{}}
	if page.Others.First == "" && len(others.Items) > 0 && others.Items[0].ID > p.ID {
		page.Newest = &others.Items[0]
	}
	var asked []string
	for i, table := range p.Tables {
		if i < sampledTables || table.Name == in.query.Get("rows") {
			page.Asked[table.Name], asked = true, append(asked, table.Name)
		}
	}
	if p.State == release.Published {
		page.Samples, err = s.Releases.Samples(ctx, in.id, asked...)
	}
	title := p.Title() + ", version " + p.Version
	return publicPage{Title: title, Home: in.home, Data: page, template: "release.html", status: p.status()}, err
}
