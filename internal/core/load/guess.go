package load

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/vintage-data/vintage/catalog/catalogtype"
	"github.com/vintage-data/vintage/internal/core/meta"
	"github.com/vintage-data/vintage/internal/format/tabular"
	"github.com/vintage-data/vintage/internal/store"
	"github.com/vintage-data/vintage/warehouse"
)

// Under storage format 1 an import guessed its file's encoding, and stored the guess only as this
// warning on its run. An import that relies on the guess repeats the warning.
const guessWarning = "read the text as %s; if it looks wrong, set encoding (--encoding)"

var guessPattern = regexp.MustCompile(`^read the text as (windows-1252|utf-16le|utf-16be); if it looks wrong`)

// RetryAsGuessed keeps a table importing whose encoding was guessed under storage format 1. If failure
// says that a file is not UTF-8 and opts name no encoding, it calls read with the one that was guessed,
// and then warn. In every other case it returns failure, which may be nil.
func (q *Queue) RetryAsGuessed(
	ctx context.Context, t catalogtype.Table, opts warehouse.FileOptions, failure error,
	read func(warehouse.FileOptions) error, warn func(string),
) error {
	if !errors.Is(failure, tabular.ErrEncoding) || opts.Encoding != "" || t.Version == 0 {
		return failure
	}
	var err error
	opts.Encoding, err = q.guessedEncoding(ctx, t)
	if err != nil {
		return errors.Join(failure, err)
	}
	if opts.Encoding == "" {
		return failure
	}
	err = read(opts)
	if errors.Is(err, tabular.ErrEncoding) {
		return failure
	}
	if err == nil {
		warn(fmt.Sprintf(guessWarning, opts.Encoding))
	}
	return err
}

// guessedEncoding returns the latest guess among the table's runs, if there is one.
func (q *Queue) guessedEncoding(ctx context.Context, t catalogtype.Table) (string, error) {
	runs, err := store.Query[meta.Run](ctx, q.db,
		"SELECT id, warnings FROM vintage_runs WHERE table_id = ? AND state = ? ORDER BY id DESC", t.ID, catalogtype.Succeeded)
	for _, run := range runs {
		for _, warning := range run.Warnings {
			if match := guessPattern.FindStringSubmatch(warning); match != nil {
				return match[1], nil
			}
		}
	}
	return "", err
}
