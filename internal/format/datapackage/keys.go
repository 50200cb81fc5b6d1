package datapackage

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/internal/format/datapackage/tableschema"
	"github.com/vintage-data/vintage/internal/naming"
	"github.com/vintage-data/vintage/warehouse"
)

// maxKeyHashes bounds the memory that checking a key takes. More rows take several readings.
const maxKeyHashes = 16 << 20

// keyPass is one reading of a key's values, which keeps a share of their hashes.
type keyPass struct {
	seed         maphash.Seed
	number, last uint64
}

// keyPasses returns enough readings of the table that each keeps about most hashes.
func (t *Table) keyPasses(most int64) []keyPass {
	passes, seed := make([]keyPass, t.count/most+1), maphash.MakeSeed()
	for i := range passes {
		passes[i] = keyPass{seed, uint64(i), uint64(len(passes) - 1)}
	}
	return passes
}

// hash returns false for a key that has a NULL, or belongs to another pass.
func (p keyPass) hash(row warehouse.Row, key []int) (uint64, bool) {
	if slices.ContainsFunc(key, func(at int) bool { return row[at].IsNull() }) {
		return 0, false
	}
	sum := maphash.String(p.seed, keyText(row, key))
	return sum, sum%(p.last+1) == p.number
}

// keyText spells the values at some positions. Equal numbers have one spelling, whatever their columns' scales.
func keyText(row warehouse.Row, key []int) string {
	texts := make([]string, len(key))
	for i, at := range key {
		text := row[at].String()
		if row[at].Type().Scale > 0 {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
		texts[i] = strconv.Quote(text)
	}
	return strings.Join(texts, ", ")
}

// keyHashes returns the hashes that a pass keeps, in order.
func (t *Table) keyHashes(ctx context.Context, key []int, pass keyPass) (sums []uint64, _ error) {
	for row, err := range t.rows(ctx) {
		if err != nil {
			return nil, err
		}
		if sum, kept := pass.hash(row.values, key); kept {
			sums = append(sums, sum)
		}
	}
	slices.Sort(sums)
	return sums, nil
}

// checkUnique refuses a repeat in the columns at some positions. A row that has a NULL in one may repeat.
func (t *Table) checkUnique(ctx context.Context, key []int, most int64) error {
	for _, pass := range t.keyPasses(most) {
		sums, err := t.keyHashes(ctx, key, pass)
		for i := 1; i < len(sums) && err == nil; i++ {
			if sums[i] == sums[i-1] {
				err = t.findRepeat(ctx, key, pass, sums[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findRepeat compares the keys that have the suspect hash, since different ones can.
func (t *Table) findRepeat(ctx context.Context, key []int, pass keyPass, suspect uint64) error {
	seen := map[string]string{}
	for row, err := range t.rows(ctx) {
		if err != nil {
			return err
		}
		if sum, kept := pass.hash(row.values, key); !kept || sum != suspect {
			continue
		}
		text := keyText(row.values, key)
		switch first, repeated := seen[text]; {
		case !repeated:
			seen[text] = row.Place() + " of " + t.resource.place(row.part)
		case !slices.ContainsFunc(t.unique, func(unique []int) bool { return slices.Equal(unique, key) }):
			return t.resource.locate(row.part, fault.Invalid(row.Place(), "the key %.200s is also in %s", text, first))
		case len(key) == 1:
			return t.cellFault(row, key[0], fmt.Errorf("%.200s must be unique, and is also in %s", text, first))
		default:
			const message = "the uniqueKeys have (%s), and %.200s is also in %s"
			return t.resource.locate(row.part, fault.Invalid(row.Place(), message, t.namesAt(key), text, first))
		}
	}
	return nil
}

func (t *Table) namesAt(key []int) string {
	names := make([]string, len(key))
	for i, at := range key {
		names[i] = naming.Storable(t.Columns[at].Name)
	}
	return strings.Join(names, ", ")
}

// CheckForeignKeys refuses a row that refers to none. The tables are all of one package's, and [Table.Check] has passed them.
// A key that leads out of the package gets a note.
func CheckForeignKeys(ctx context.Context, tables []*Table) error {
	for _, t := range tables {
		if t.resource.schema == nil {
			continue
		}
		for _, key := range t.resource.schema.ForeignKeys {
			if err := t.checkForeignKey(ctx, key, tables); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
	}
	return nil
}

func (t *Table) checkForeignKey(ctx context.Context, key tableschema.ForeignKey, tables []*Table) error {
	ref, from := key.Reference, t.resource.schema.Positions(key.Fields)
	var target *Table
	if at := slices.IndexFunc(tables, func(other *Table) bool { return other.resource.Name == ref.Resource }); at >= 0 {
		target = tables[at]
	} else if ref.Resource == "" || ref.Resource == "self" { // Before version 1, it was called self.
		target = t
	}
	if target == nil || ref.Package != "" || ref.DataPackage != "" {
		const note = "did not check the foreign key (%s), as %s is no table of this package"
		t.Notes = append(t.Notes, fmt.Sprintf(note, t.namesAt(from), fault.Quote(ref.Resource)))
		return nil
	}
	to := make([]int, len(ref.Fields))
	for i, name := range ref.Fields {
		to[i] = slices.IndexFunc(target.Columns, func(c warehouse.Column) bool { return c.Name == strings.TrimSpace(name) })
		if to[i] < 0 {
			return fault.Invalid("", "the foreign key (%s) of %s refers to %s, which is no field of %s",
				t.namesAt(from), fault.Quote(t.resource.Name), fault.Quote(name), fault.Quote(target.resource.Name))
		}
	}
	for _, pass := range target.keyPasses(maxKeyHashes) {
		sums, err := target.keyHashes(ctx, to, pass)
		if err != nil {
			return err
		}
		for row, err := range t.rows(ctx) {
			if err != nil {
				return err
			}
			sum, kept := pass.hash(row.values, from)
			if _, found := slices.BinarySearch(sums, sum); kept && !found {
				return t.resource.locate(row.part, fault.Invalid(row.Place(), "the foreign key (%s) is %.200s, which no row of %s has as its (%s)",
					t.namesAt(from), keyText(row.values, from), fault.Quote(target.resource.Name), target.namesAt(to)))
			}
		}
	}
	return nil
}
