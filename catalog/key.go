package catalog

import (
	"slices"

	"github.com/vintage-data/vintage/internal/crypt"
	"github.com/vintage-data/vintage/internal/fault"
	"github.com/vintage-data/vintage/warehouse"
)

// Key seals whatever a module keeps of a row in the catalog database. It is nil, and changes
// nothing, in a catalog that is not encrypted.
func (x extension) Key() *crypt.Key { return x.c.key() }

func (c *Catalog) key() *crypt.Key { return (*crypt.Key)(c.cfg.Key) }

// keyCheck is stored with the catalog's id, to tell its key from any other. It is empty for no key.
func (c *Catalog) keyCheck() string { return c.key().Digest("", "catalog "+c.id) }

func (c *Catalog) checkKey(stored string) error {
	switch {
	case stored == c.keyCheck():
		return nil
	case stored == "":
		return fault.Conflict("this catalog was made without a key, and cannot be encrypted in place: open it without one")
	case c.cfg.Key == nil:
		return fault.Conflict("this catalog is encrypted: give its key")
	}
	return fault.Conflict("this catalog was encrypted with another key: give that one")
}

// checkEncryption refuses to encrypt only one of the two stores.
func checkEncryption(key *warehouse.Key, wh *warehouse.Warehouse) error {
	switch encrypted := wh.Info().Encrypted; {
	case key != nil && !encrypted:
		return fault.Invalid("key", "the warehouse would store rows in the clear: give DuckDB the key too, or set Encrypted for ClickHouse")
	case key == nil && encrypted:
		return fault.Invalid("key", "the warehouse is encrypted, so the catalog needs a key too")
	}
	return (*crypt.Key)(key).Check()
}

// Requote, here and below, marks the text that may quote rows, for the store to seal.
func (r *runRow) Requote(change func(text, place string) string) {
	r.Error, r.Warnings = change(r.Error, "run "+r.ID), requoted(r.Warnings, "run "+r.ID, change)
}

func (t *tableRow) Requote(change func(text, place string) string) {
	if t.Broken != "" {
		t.Broken = change(t.Broken, "table "+t.ID)
	}
}

func (d *draftRow) Requote(change func(text, place string) string) {
	if d.Preview != nil {
		d.Preview = new(*d.Preview)
		d.Preview.Warnings = requoted(d.Preview.Warnings, "draft "+d.ID, change)
	}
}

func requoted(texts []string, place string, change func(text, place string) string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = change(text, place)
	}
	return texts
}
