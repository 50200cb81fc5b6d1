package release

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/naming"
)

// Limits on metadata.
const (
	maxListed     = 100
	maxShortBytes = 512
	maxURLBytes   = 2000
	maxProseBytes = 20_000
)

// Metadata is what someone outside the team needs to know about a dataset.
type Metadata struct {
	// Label is its title.
	Label       string   `json:"label,omitempty"`
	Description string   `json:"description,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
	License     *License `json:"license,omitempty"`
	// Attribution is the credit that whoever reuses the data must give.
	Attribution string    `json:"attribution,omitempty"`
	Creators    []Creator `json:"creators,omitempty"`
	Links       []Link    `json:"links,omitempty"`
	// Maintenance tells whoever keeps the dataset up how to do it. It is never published.
	Maintenance string `json:"maintenance,omitempty"`
	// Labels are the team's own, such as a cost centre. They are never published.
	Labels map[string]string `json:"labels,omitempty"`
}

// CreatorKind says whether a creator is a person.
type CreatorKind string

// The kinds of creator.
const (
	Person       CreatorKind = "person"
	Organization CreatorKind = "organization"
)

// Creator is a person or organisation that made the data.
type Creator struct {
	Name string `json:"name"`
	// Kind is organization when empty.
	Kind CreatorKind `json:"kind,omitempty"`
	// URL is a home page, or an identifier such as an ORCID.
	URL string `json:"url,omitempty"`
}

// Link is a related page.
type Link struct {
	Title string `json:"title,omitempty"`
	URL   string `json:"url"`
}

// normalize checks the metadata, and returns a copy with what follows from it filled in.
func (m Metadata) normalize(faults *fault.List) Metadata {
	faults.Merge("", naming.CheckText("label", m.Label, maxShortBytes))
	faults.Merge("", naming.CheckText("description", m.Description, maxProseBytes))
	faults.Merge("", naming.CheckText("attribution", m.Attribution, maxProseBytes))
	faults.Merge("", naming.CheckText("maintenance", m.Maintenance, maxProseBytes))
	if max(len(m.Keywords), len(m.Creators), len(m.Links), len(m.Labels)) > maxListed {
		faults.Add("", "there are at most %d each of keywords, creators, links and labels", maxListed)
		return m
	}
	if m.License != nil {
		license, err := m.License.normalize()
		faults.Merge("license", err)
		m.License = &license
	}
	for i, keyword := range m.Keywords {
		faults.Merge(fault.Index("keywords", i), required(keyword))
	}
	m.Creators = slices.Clone(m.Creators)
	for i := range m.Creators {
		faults.Merge(fault.Index("creators", i), m.Creators[i].normalize())
	}
	for i, link := range m.Links {
		faults.Merge(fault.Index("links", i), naming.CheckText("title", link.Title, maxShortBytes))
		faults.Merge(fault.Index("links", i), checkURL(link.URL, "http", "https"))
	}
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		faults.Merge("labels", required(key))
		faults.Merge("labels", naming.CheckText(naming.Storable(key), m.Labels[key], maxShortBytes))
	}
	return m
}

// equal treats an empty list like a missing one, as storing it does.
func (m Metadata) equal(other Metadata) bool {
	// Text and lists of text cannot fail to encode.
	a, _ := json.Marshal(m)
	b, _ := json.Marshal(other)
	return bytes.Equal(a, b)
}

func (c *Creator) normalize() error {
	var faults fault.List
	faults.Merge("name", required(c.Name))
	switch c.Kind {
	case Person, Organization:
	case "", "organisation":
		c.Kind = Organization
	default:
		faults.Add("kind", "must be person or organization")
	}
	if c.URL != "" {
		faults.Merge("", checkURL(c.URL, "http", "https"))
	}
	return faults.Err()
}

func required(text string) error {
	if strings.TrimSpace(text) == "" {
		return fault.Invalid("", "cannot be empty")
	}
	return naming.CheckText("", text, maxShortBytes)
}

// checkURL wants the scheme in lower case, as the Data Package profile does.
func checkURL(text string, schemes ...string) error {
	if err := naming.CheckText("url", text, maxURLBytes); err != nil {
		return err
	}
	scheme, _, _ := strings.Cut(text, "://")
	address, err := url.Parse(text)
	switch {
	case err != nil || !slices.Contains(schemes, scheme) || address.Hostname() == "" || strings.ContainsFunc(text, unicode.IsSpace):
		return fault.Invalid("url", "%s is not an address that starts with %s://", fault.Quote(text), strings.Join(schemes, ":// or "))
	case address.User != nil:
		return fault.Invalid("url", "holds a user name or password, which readers would see: take it out")
	}
	return nil
}
