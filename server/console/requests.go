package console

import (
	"net/http"
	"slices"

	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/release"
)

// maxDecided is how many requests that are no longer waiting a list shows.
const maxDecided = 20

func (c *console) requestRoutes() {
	c.page(inSpace+"requests", c.listRequests, actions{"decide": c.decideRequest, "find": findUnseen})
}

// requestList is for the template "requests". The page that shows it has the action "decide".
type requestList struct {
	*visit
	Items []catalog.AccessRequest
}

// Waiting counts those that nobody has decided.
func (l requestList) Waiting() (n int) {
	for _, request := range l.Items {
		if request.State == catalog.Waiting {
			n++
		}
	}
	return n
}

// CanDecide tells whether a request has buttons. The library lists another's only to those who manage its subject.
func (l requestList) CanDecide(r catalog.AccessRequest) bool {
	return r.State == catalog.Waiting && l.CanWrite() && (r.Requester != l.Who.ID || l.Admin())
}

// Subject is the address of what a request is for.
func (l requestList) Subject(r catalog.AccessRequest) string {
	return l.Link(string(r.Kind)+"s", r.Name)
}

// requests lists the viewer's own and those that they can decide, filtered by keep: all that wait, and then
// the latest of the rest.
func (v *visit) requests(keep func(catalog.AccessRequest) bool) (requestList, error) {
	list := requestList{visit: v}
	waiting, err := all(func(page catalog.Paging) (catalog.Page[catalog.AccessRequest], error) {
		return v.c.Catalog.AccessRequests(v.ctx, v.Who, v.Space, catalog.Waiting, page)
	})
	if err != nil {
		return list, err
	}
	latest, err := v.c.Catalog.AccessRequests(v.ctx, v.Who, v.Space, "", catalog.Paging{Limit: 1000})
	if err != nil {
		return list, err
	}
	list.Items = slices.DeleteFunc(waiting, func(r catalog.AccessRequest) bool { return !keep(r) })
	decided := slices.DeleteFunc(latest.Items, func(r catalog.AccessRequest) bool { return r.State == catalog.Waiting || !keep(r) })
	for _, r := range decided[:min(len(decided), maxDecided)] {
		if r, err = v.c.Catalog.AccessRequest(v.ctx, v.Who, v.Space, r.ID); err != nil {
			return list, err
		}
		list.Items = append(list.Items, r)
	}
	return list, nil
}

// RequestsWaiting is the count in the navigation. A page is drawn even if it cannot be had.
func (v *visit) RequestsWaiting() int {
	waiting, _ := v.c.Catalog.AccessRequests(v.ctx, v.Who, v.Space, catalog.Waiting, catalog.Paging{Limit: 1000})
	return len(waiting.Items)
}

// CanRequest is false for a token with a scope.
func (v *visit) CanRequest() bool { return v.Who.CheckScope() == nil }

func (c *console) listRequests(v *visit) error {
	theirs, err := v.requests(func(r catalog.AccessRequest) bool { return r.Requester != v.Who.ID })
	if err != nil {
		return err
	}
	own, err := v.requests(func(r catalog.AccessRequest) bool { return r.Requester == v.Who.ID })
	if err != nil {
		return err
	}
	kinds := options("table=A table")
	if c.Releases != nil {
		kinds = append(kinds, option{string(release.KindDataset), "A dataset"})
	}
	return v.show("requests", struct {
		*visit
		Others, Own requestList
		Kinds       []option
	}{v, theirs, own, kinds})
}

func (c *console) decideRequest(v *visit) error {
	request, err := c.Catalog.DecideAccess(v.ctx, v.Who, v.Space, v.value("request"), v.checked("approve"))
	notice := "The request of " + request.Requester + " is " + string(request.State) + "."
	if request.Needs != "" {
		notice += "\nThat is not enough yet. They are told: " + request.Needs + "."
	}
	return v.done(err, v.Here(), notice)
}

// findUnseen goes to where access to a table or dataset can be requested.
func findUnseen(v *visit) error {
	name, err := naming.Declared("wanted", v.value("wanted"))
	if v.value("kind") == string(catalog.KindTable) {
		return v.done(err, v.Link("tables", name, "access"), "")
	}
	return v.done(err, v.Link("datasets", name, "access"), "")
}

// showUnseen offers to request access. The page is the same whether or not the table or dataset exists.
func (v *visit) showUnseen(kind catalog.Kind) error {
	name := naming.Name(v.path(string(kind)))
	requests, err := v.requests(func(r catalog.AccessRequest) bool { return r.Kind == kind && r.Name == name && r.Requester == v.Who.ID })
	if err != nil {
		return err
	}
	if !v.Refused() {
		v.status = http.StatusNotFound
	}
	return v.show("unseen", struct {
		*visit
		Name   string
		Shared sharing
	}{v, name, sharing{visit: v, Requests: requests, Kind: kind, Name: name}})
}
