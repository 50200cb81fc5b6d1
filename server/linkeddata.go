package server

import (
	"cmp"
	"time"

	"github.com/vintage-data/vintage/release"
)

// schemaDataset is a publication as a schema.org Dataset, which search engines read.
type schemaDataset struct {
	Context       string           `json:"@context"`
	Type          string           `json:"@type"`
	ID            string           `json:"@id"`
	URL           string           `json:"url"`
	Identifier    string           `json:"identifier"`
	Name          string           `json:"name"`
	Version       string           `json:"version"`
	Description   string           `json:"description"`
	Status        string           `json:"creativeWorkStatus"`
	Keywords      []string         `json:"keywords,omitempty"`
	License       string           `json:"license,omitempty"`
	CreditText    string           `json:"creditText,omitempty"`
	Creators      []schemaAgent    `json:"creator"`
	DateCreated   time.Time        `json:"dateCreated"`
	DatePublished time.Time        `json:"datePublished"`
	Distribution  []schemaDownload `json:"distribution,omitempty"`
}

type schemaAgent struct {
	Type string `json:"@type"`
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
}

type schemaDownload struct {
	Type           string `json:"@type"`
	Name           string `json:"name"`
	EncodingFormat string `json:"encodingFormat"`
	ContentURL     string `json:"contentUrl"`
}

// agentType is the class of a creator, which schema.org and FOAF name alike.
func agentType(c release.Creator) string {
	if c.Kind == release.Person {
		return "Person"
	}
	return "Organization"
}

func (p publication) schemaOrg() schemaDataset {
	m := p.Metadata
	d := schemaDataset{
		Context: "https://schema.org/", Type: "Dataset", ID: p.URL, URL: p.URL, Identifier: p.URL, Name: p.Title(), Version: p.Version,
		Description: cmp.Or(p.Notice, m.Description), Status: string(p.State), Keywords: m.Keywords, CreditText: m.Attribution,
		DateCreated: p.ReleasedAt, DatePublished: p.PublishedAt,
	}
	if m.License != nil {
		d.License = m.License.URL
	}
	for _, c := range m.Creators {
		d.Creators = append(d.Creators, schemaAgent{agentType(c), c.Name, c.URL})
	}
	for _, file := range p.Files {
		d.Distribution = append(d.Distribution, schemaDownload{"DataDownload", file.Name, file.MediaType, file.URL})
	}
	return d
}

// dcatCatalog is one page of the feed, in JSON-LD.
type dcatCatalog struct {
	Context     map[string]string `json:"@context"`
	Type        string            `json:"@type"`
	ID          string            `json:"@id"`
	Title       string            `json:"dct:title"`
	Description string            `json:"dct:description"`
	Datasets    []dcatDataset     `json:"dcat:dataset"`
	Next        linkedNode        `json:"hydra:next,omitzero"`
}

type dcatDataset struct {
	Type         string             `json:"@type"`
	ID           string             `json:"@id"`
	Identifier   string             `json:"dct:identifier"`
	Title        string             `json:"dct:title"`
	Description  string             `json:"dct:description"`
	Version      string             `json:"dcat:version"`
	Keywords     []string           `json:"dcat:keyword,omitempty"`
	Issued       linkedTime         `json:"dct:issued"`
	LandingPage  linkedNode         `json:"dcat:landingPage"`
	License      linkedNode         `json:"dct:license"`
	Creators     []dcatAgent        `json:"dct:creator"`
	Citation     string             `json:"dct:bibliographicCitation"`
	Related      []linkedNode       `json:"dct:relation,omitempty"`
	Distribution []dcatDistribution `json:"dcat:distribution,omitempty"`
}

type dcatAgent struct {
	Type string     `json:"@type"`
	Name string     `json:"foaf:name"`
	Page linkedNode `json:"foaf:page,omitzero"`
}

type dcatDistribution struct {
	Type        string     `json:"@type"`
	Title       string     `json:"dct:title"`
	MediaType   linkedNode `json:"dcat:mediaType"`
	AccessURL   linkedNode `json:"dcat:accessURL"`
	DownloadURL linkedNode `json:"dcat:downloadURL"`
	License     linkedNode `json:"dct:license"`
}

type linkedNode struct {
	ID string `json:"@id"`
}

type linkedTime struct {
	Type  string    `json:"@type"`
	Value time.Time `json:"@value"`
}

func newDCATCatalog(address, nextCursor string) dcatCatalog {
	feed := dcatCatalog{
		Context: map[string]string{
			"dcat": "http://www.w3.org/ns/dcat#", "dct": "http://purl.org/dc/terms/", "foaf": "http://xmlns.com/foaf/0.1/",
			"hydra": "http://www.w3.org/ns/hydra/core#", "xsd": "http://www.w3.org/2001/XMLSchema#",
		},
		Type: "dcat:Catalog", ID: address, Title: "Published releases", Description: "Releases of datasets, whose rows never change.",
		Datasets: []dcatDataset{},
	}
	if nextCursor != "" {
		feed.Next.ID = address + "?cursor=" + nextCursor
	}
	return feed
}

// dcat is for a publication that can be read, which has a license.
func (p publication) dcat() dcatDataset {
	m := p.Metadata
	d := dcatDataset{
		Type: "dcat:Dataset", ID: p.URL, Identifier: p.ID, Title: p.Title(), Description: m.Description, Version: p.Version,
		Keywords: m.Keywords, Issued: linkedTime{"xsd:dateTime", p.PublishedAt}, LandingPage: linkedNode{p.URL},
		License: linkedNode{m.License.URL}, Citation: p.Citation,
	}
	for _, c := range m.Creators {
		d.Creators = append(d.Creators, dcatAgent{"foaf:" + agentType(c), c.Name, linkedNode{c.URL}})
	}
	for _, link := range m.Links {
		d.Related = append(d.Related, linkedNode{link.URL})
	}
	for _, file := range p.Files {
		d.Distribution = append(d.Distribution, dcatDistribution{
			"dcat:Distribution", file.Name, linkedNode{"https://www.iana.org/assignments/media-types/" + file.MediaType},
			linkedNode{p.URL}, linkedNode{file.URL}, d.License,
		})
	}
	return d
}
