package client

import (
	"github.com/vintage-data/vintage/catalog"
	"github.com/vintage-data/vintage/managed"
	"github.com/vintage-data/vintage/release"
)

// restoreWithheld sets the counts that JSON left out to [catalog.Withheld], so that none is taken for zero.
func restoreWithheld(value any) {
	switch v := value.(type) {
	case *catalog.Table:
		withhold(v.RowsWithheld, &v.Rows)
	case *catalog.Version:
		withhold(v.RowsWithheld, &v.Rows)
	case *catalog.Run:
		withhold(v.RowsWithheld, &v.Rows)
	case *managed.Table:
		withhold(v.RowsWithheld, &v.Records, &v.Unshipped)
	case *runList:
		for i := range v.Runs {
			restoreWithheld(&v.Runs[i])
		}
	case *release.Release:
		for i := range v.Members {
			withhold(v.Members[i].RowsWithheld, &v.Members[i].Rows)
		}
	case *catalog.Plan:
		for i := range v.Tables {
			t := &v.Tables[i]
			withhold(t.NotCompared != "", &t.Added, &t.Removed, &t.Changed)
		}
	}
}

func withhold(withheld bool, counts ...*int64) {
	for _, count := range counts {
		if withheld {
			*count = catalog.Withheld
		}
	}
}
