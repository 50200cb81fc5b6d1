package release

import (
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// License is one of [Licenses], given by its ID alone, or a custom one with a Name and an https URL.
type License struct {
	// ID is an SPDX id.
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	URL  string `json:"url,omitempty"`
}

// Licenses lists those that can be chosen by id.
func Licenses() []License {
	const (
		cc  = "https://creativecommons.org/"
		odc = "https://opendatacommons.org/licenses/"
	)
	return []License{
		{"CC0-1.0", "Creative Commons Zero v1.0 Universal", cc + "publicdomain/zero/1.0/"},
		{"CC-BY-4.0", "Creative Commons Attribution 4.0 International", cc + "licenses/by/4.0/"},
		{"CC-BY-SA-4.0", "Creative Commons Attribution Share Alike 4.0 International", cc + "licenses/by-sa/4.0/"},
		{"CC-BY-ND-4.0", "Creative Commons Attribution No Derivatives 4.0 International", cc + "licenses/by-nd/4.0/"},
		{"CC-BY-NC-4.0", "Creative Commons Attribution Non Commercial 4.0 International", cc + "licenses/by-nc/4.0/"},
		{"CC-BY-NC-SA-4.0", "Creative Commons Attribution Non Commercial Share Alike 4.0 International", cc + "licenses/by-nc-sa/4.0/"},
		{"CC-BY-NC-ND-4.0", "Creative Commons Attribution Non Commercial No Derivatives 4.0 International", cc + "licenses/by-nc-nd/4.0/"},
		{"PDDL-1.0", "Open Data Commons Public Domain Dedication & License 1.0", odc + "pddl/1-0/"},
		{"ODC-By-1.0", "Open Data Commons Attribution License v1.0", odc + "by/1-0/"},
		{"ODbL-1.0", "Open Data Commons Open Database License v1.0", odc + "odbl/1-0/"},
		{"CDLA-Permissive-2.0", "Community Data License Agreement Permissive 2.0", "https://cdla.dev/permissive-2-0/"},
		{"CDLA-Sharing-1.0", "Community Data License Agreement Sharing 1.0", "https://cdla.dev/sharing-1-0/"},
		{"OGL-UK-3.0", "Open Government Licence v3.0", "https://www.nationalarchives.gov.uk/doc/open-government-licence/version/3/"},
		{"OGL-Canada-2.0", "Open Government Licence - Canada", "https://open.canada.ca/en/open-government-licence-canada"},
		{"DL-DE-BY-2.0", "Data licence Germany – attribution – version 2.0", "https://www.govdata.de/dl-de/by-2-0"},
		{"etalab-2.0", "Etalab Open License 2.0", "https://spdx.org/licenses/etalab-2.0.html"},
		{"MIT", "MIT License", "https://opensource.org/license/mit"},
		{"Apache-2.0", "Apache License 2.0", "https://www.apache.org/licenses/LICENSE-2.0"},
	}
}

// normalize checks a license, and fills in the name and URL of a known one. It refuses others for that id.
func (l License) normalize() (License, error) {
	var faults fault.List
	if l.ID == "" {
		faults.Merge("name", required(l.Name))
		faults.Merge("", checkURL(l.URL, "https"))
		return l, faults.Err()
	}
	var ids []string
	for _, known := range Licenses() {
		ids = append(ids, known.ID)
		if !strings.EqualFold(known.ID, l.ID) {
			continue
		}
		if l.Name != "" && l.Name != known.Name {
			faults.Add("name", "is filled in for %s: leave it out, and put any credit in attribution", known.ID)
		}
		if l.URL != "" && l.URL != known.URL {
			faults.Add("url", "is filled in for %s: leave it out", known.ID)
		}
		return known, faults.Err()
	}
	return l, fault.Invalid("id", "%s is not a known license: give a name and a url instead, or choose from %s",
		fault.Quote(l.ID), strings.Join(ids, ", "))
}
