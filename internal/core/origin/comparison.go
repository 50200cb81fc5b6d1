package origin

import (
	"slices"

	"github.com/vintage-data/vintage/internal/sql/compared"
)

// Comparison is a [compared.Comparison] that has been followed through views to the live tables beneath them.
type Comparison struct {
	Operands        []Operand
	Op              string
	Values          []string
	Sorts, Arranges bool
	// Within lists what rows must agree on for their values to meet. Each entry names a column beside each operand.
	Within [][]string
}

// Operand is a column of a live table.
type Operand struct {
	Place
	// Named is where the comparison's author sees its values: the same column, or one of a view.
	Named Place
	row   string
}

// Place is a column of a source.
type Place struct {
	Source *Source
	Column string
}

// AddComparisons gives each comparison to the live tables whose text it reaches. The sources are by the names that it uses.
func AddComparisons(list []compared.Comparison, sources map[string]*Source) {
	for _, c := range list {
		followed := &Comparison{Operands: follow(c.Operands, sources), Op: c.Op, Values: c.Values, Sorts: c.Sorts, Arranges: c.Arranges}
		for _, others := range c.Within {
			if names := beside(followed.Operands, follow(others, sources)); names != nil {
				followed.Within = append(followed.Within, names)
			}
		}
		for _, o := range followed.Operands {
			if all := o.Source.Comparisons; len(all) == 0 || all[len(all)-1] != followed {
				o.Source.Comparisons = append(all, followed)
			}
		}
	}
}

// beside names, for each operand, the one of the others that is from its row. It is nil unless each has one.
func beside(operands, others []Operand) (names []string) {
	for _, o := range operands {
		at := slices.IndexFunc(others, func(other Operand) bool { return other.row == o.row })
		if at < 0 || o.row == "" {
			return nil
		}
		names = append(names, others[at].Column)
	}
	return names
}

func follow(operands []compared.Operand, sources map[string]*Source) (found []Operand) {
	for _, o := range operands {
		s := sources[o.Table]
		if s == nil || !s.Row.Shape.Live || s.Stored != nil {
			continue
		}
		for _, leaf := range s.beneath(o.Column) {
			if leaf.Named = (Place{s, o.Column}); o.Row == "" || leaf.row == "" {
				leaf.row = ""
			} else {
				leaf.row += "/" + o.Row
			}
			if !slices.Contains(found, leaf) {
				found = append(found, leaf)
			}
		}
	}
	return found
}

// beneath lists the live tables' columns that one of a live source's can yield. It remembers them, since many
// paths through views can lead to one column.
func (s *Source) beneath(column string) []Operand {
	if len(s.Inputs) == 0 {
		return []Operand{{Place: Place{s, column}, row: "."}}
	}
	if s.yields == nil {
		s.yields = map[string][]Operand{}
	}
	if _, known := s.yields[column]; !known {
		var leaves []Operand
		for _, leaf := range follow(s.Row.Shape.Yields[column], ByName(s.Inputs)) {
			if leaf.Named = (Place{}); !slices.Contains(leaves, leaf) {
				leaves = append(leaves, leaf)
			}
		}
		s.yields[column] = leaves
	}
	return s.yields[column]
}

// ByName maps their tables' names to some sources.
func ByName(sources []*Source) map[string]*Source {
	named := make(map[string]*Source, len(sources))
	for _, s := range sources {
		named[s.Row.Name] = s
	}
	return named
}
