package apply_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWithNoRecordAShorterRetentionIsAConflict(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.apply(derived("retention: 365d"))
		f.forget()
		require.Contains(t, f.conflict(derived("retention: 1s")), `retention is "365d" in the store, and "1s" in the file`)
		require.Contains(t, f.conflict(derived("retention: 0s")), `retention is "365d" in the store, and not set in the file`)
		require.Equal(t, "365d", f.table("d").Retention.String())
		require.Contains(t, f.apply(derived("retention: 400d")), "updated d")

		f.forget()
		require.Equal(t, []string{"updated d", `replaced d: retention is "400d" in the store, and "1s" in the file`},
			f.apply(derived("retention: 1s"), overwrite))

		// With a record, the change is the file's own.
		require.Equal(t, []string{"updated d"}, f.apply(derived("retention: 0s")))
		f.forget()
		require.Contains(t, f.conflict(derived("retention: 6d")), `retention is not set in the store, and "6d" in the file`)
		require.Equal(t, []string{"updated d"}, f.apply(derived("retention: 7d")))
	})
}

func TestWithNoRecordCapturesAndExposuresKeepTheirData(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.source("SHOP", 1)
		file := func(expose, keep string) string {
			return `connections: [{name: shop, kind: copied, url: "${SHOP}", spaces: [default], expose: [` + expose + `]},
  {name: live, kind: sqlite, url: "${SHOP}", spaces: [default], expose: [{table: staff, as: team}]}]` + "\n" +
				`captures: [{name: c, connection: live, query: SELECT id FROM staff, mode: append, keep_rows: ` + keep + `}]`
		}
		const year = "{table: orders, retention: 365d}"
		f.apply(file(year, "0s"))
		f.forget()
		require.Contains(t, f.conflict(file(year, "30d")), `keep_rows is not set in the store, and "30d" in the file`)
		f.apply(file(year, "30d"), overwrite)

		f.forget()
		message := f.conflict(file("{table: orders, retention: 1s}", "1d"))
		require.Contains(t, message, `keep_rows is "30d" in the store, and "1d" in the file`)
		require.Contains(t, message, `expose[orders].retention is "365d" in the store, and "1s" in the file`)

		require.Contains(t, f.apply(file(`{table: "*", retention: 1s}`, "0s")), "updated c")
		require.Equal(t, "365d", f.table("orders").Retention.String())
	})
}
