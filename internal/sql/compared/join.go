package compared

// pair is the two sides of an equation.
type pair [2]value

// conjunction returns the equations among the conditions that AND joins, and notes the comparisons in the others.
func (f *finder) conjunction(e Expr, in *scope) (pairs []pair) {
	switch {
	case e.Op == And:
		for _, part := range e.Args {
			pairs = append(pairs, f.conjunction(part, in)...)
		}
	case e.Op == Equal && len(e.Args) == 2:
		sides := f.each(e.Args, in)
		for i := range min(len(sides[0]), len(sides[1])) {
			pairs = append(pairs, pair{sides[0][i], sides[1][i]})
		}
	default:
		f.expression(e, in)
	}
	return pairs
}

// equate notes equations that hold together, as those of a join on several columns do.
func (f *finder) equate(pairs []pair) {
	for i, p := range pairs {
		if !p.joins() {
			f.compare("=", p[:1], p[1:])
			continue
		}
		c := Comparison{Operands: p.operands()}
		for j, other := range pairs[:min(len(pairs), maxWithin)] {
			if j != i && other.joins() && other.has(c.Operands[0].Row) && other.has(c.Operands[1].Row) {
				c.Within = append(c.Within, other.operands())
			}
		}
		f.add(c)
	}
}

// joins tells whether the sides are columns of two rows.
func (p pair) joins() bool {
	return p[0].plain() && p[1].plain() && p[0].operands[0].Row != p[1].operands[0].Row
}

func (p pair) has(row string) bool { return p[0].operands[0].Row == row || p[1].operands[0].Row == row }

func (p pair) operands() []Operand {
	return []Operand{p[0].operands[0], p[1].operands[0]}
}
