package console_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vintage-data/vintage/server/console"
)

func TestSigningInGoesOnOnlyWithinTheConsole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	goesTo := func(next string) string {
		return s.post("", console.Path+"sign-in?do=token&next="+url.QueryEscape(next), "token", s.tokens["member"]).is(303).header.Get("Location")
	}
	for _, page := range []string{"releases/v1.2", "users/ana@example.org", "query?sql=a/../b"} {
		require.Equal(t, console.Path+page, goesTo(console.Path+page))
	}
	for _, page := range []string{"../x", "%2e%2E/x", `a\..\..\x`, "\t../x", "%zz"} {
		require.Equal(t, console.Path, goesTo(console.Path+page), page)
	}
}
