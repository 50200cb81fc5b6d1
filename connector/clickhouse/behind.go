package clickhouse

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/vintage-data/vintage/connector"
	"github.com/vintage-data/vintage/connector/internal/sqlsource"
	"github.com/vintage-data/vintage/internal/sql/querytree"
)

// provenance is where a table's rows come from directly.
type provenance struct {
	tables []connector.TableName
	// superseded says that it keeps old states of rows until they are merged.
	superseded bool
	// unseen says that it reads a table which the account may not see, as a view can with its definer's rights.
	unseen bool
	// untraced says that it reads tables which are on other servers, or cannot be listed.
	untraced bool
}

var mergingEngine = regexp.MustCompile(`ENGINE = \w*(Replacing|Collapsing|Summing|Aggregating|Coalescing|Graphite)MergeTree`)

// readsTables is true of the table functions that read ClickHouse's own tables.
func readsTables(function string) bool {
	return slices.Contains([]string{"merge", "remote", "remotesecure", "cluster", "clusterallreplicas", "loop"}, function)
}

func provenanceOf(ctx context.Context, s *sqlsource.Session, table connector.TableName) (p provenance, _ error) {
	own, err := definitions(ctx, s, " WHERE database = "+literal(table.Schema)+" AND name = "+literal(table.Name))
	if err != nil || len(own) == 0 {
		return provenance{unseen: true}, err
	}
	def := own[0]
	p.superseded = mergingEngine.MatchString(def.create)
	switch def.engine {
	case "View":
		return viewProvenance(ctx, s, def.query)
	case "MaterializedView":
		p.tables = target(def)
	case "Merge":
		all, err := definitions(ctx, s, " WHERE "+userDatabases)
		p.tables = members(def, all)
		p.untraced = len(p.tables) == 0
		return p, err
	case "Distributed":
		p.untraced = true
	default:
		p.tables = members(def, nil)
	}
	return p, nil
}

func viewProvenance(ctx context.Context, s *sqlsource.Session, query string) (p provenance, _ error) {
	root, err := explain(ctx, s, query)
	if isRefusal(err) {
		return provenance{untraced: true}, nil
	}
	if err != nil {
		return p, err
	}
	reach := querytree.ReachOf(root)
	p.untraced = slices.ContainsFunc(reach.Functions, readsTables)
	p.tables, err = resolve(ctx, s, querytree.Findings{Defined: reach.Names})
	// The server stores a view with the database of each table.
	p.unseen = slices.ContainsFunc(reach.Names, func(name string) bool {
		return strings.Contains(name, ".") && name != "system.one" &&
			!slices.ContainsFunc(p.tables, func(table connector.TableName) bool { return table.String() == name })
	})
	return p, err
}
