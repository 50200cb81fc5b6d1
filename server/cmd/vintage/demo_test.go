package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDemoServesItsDataToWhoeverHasItsLink(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	visitor := http.Client{Jar: jar}
	s.listening(func(_, said string) {
		link := regexp.MustCompile(`(\S+)#now`).FindStringSubmatch(said)[1]
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, link+"&do=link", nil)
		require.NoError(t, err)
		response, err := visitor.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Contains(t, string(page), "category_summary")
		require.NotContains(t, string(page), "Not built yet")

		explore, err := http.NewRequestWithContext(t.Context(), http.MethodGet, response.Request.URL.JoinPath("../explore/sales").String(), nil)
		require.NoError(t, err)
		answer, err := visitor.Do(explore)
		require.NoError(t, err)
		defer answer.Body.Close()
		require.Equal(t, http.StatusOK, answer.StatusCode)
	}, "demo", "--serve")
}
