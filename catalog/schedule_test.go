package catalog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/catalog"
)

func TestNextTimes(t *testing.T) {
	const layout = "2006-01-02 15:04"
	for _, c := range []struct {
		schedule, after string
		want            []string
	}{
		{"0 6 * * 6-7", "2026-12-26 07:00", []string{"2026-12-27 06:00", "2027-01-02 06:00"}},
		{"0 6 * * 0", "2026-12-26 07:00", []string{"2026-12-27 06:00"}},
		{"0 9 1,15 * 1", "2026-12-31 00:00", []string{"2027-01-01 09:00", "2027-01-04 09:00", "2027-01-11 09:00", "2027-01-15 09:00", "2027-01-18 09:00", "2027-01-25 09:00"}},
		{"0 0 29 feb *", "2096-03-01 00:00", []string{"2104-02-29 00:00"}},
		{"*/20 2 * * *", "2026-03-29 01:59", []string{"2026-03-29 02:00", "2026-03-29 02:20"}},
	} {
		after := must(time.Parse(layout, c.after))(t).In(time.FixedZone("far", 13*3600))
		var got []string
		for _, at := range must(catalog.NextTimes(c.schedule, after, len(c.want)))(t) {
			got = append(got, at.Format(layout))
		}
		require.Equal(t, c.want, got, c.schedule)
	}
	f := open(t, catalog.Config{})
	for _, bad := range []string{"0 0 31 2 *", "* * * *", "0 0 0 * * *", "61 * * * *", "@daily", "TZ=Asia/Tokyo 0 0 * *", "*/0 * * * *", "0 0 * * 8"} {
		require.Equal(t, []string{"schedule"}, faultFields(t, errOf(f.models.Save(f.ctx, f.Member, "", scripted{Name: "m", Schedule: bad}, catalog.SaveOptions{}))), bad)
	}
}
