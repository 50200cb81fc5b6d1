package webapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/vintage-data/vintage/internal/fault"
)

// Refusal is a reply other than 200.
type Refusal struct {
	Status int
	// Code is the service's own name for the error, if it gave one.
	Code string

	message, retryAfter string
}

func (e *Refusal) Error() string { return e.message }

// Unwrap returns the kind of error that the status stands for.
func (e *Refusal) Unwrap() error {
	switch e.Status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return fault.ErrInvalid
	case http.StatusNotFound, http.StatusGone:
		return fault.ErrNotFound
	}
	return fault.ErrUnavailable
}

// RefusalIn returns the zero Refusal if err holds none.
func RefusalIn(err error) Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return *refusal
	}
	return Refusal{}
}

func (c *Client) refusal(r Request, response *http.Response, body []byte) *Refusal {
	const mostCharacters = 500
	code, message := c.service.Explain(body)
	text := fmt.Sprintf("%s answered %d %s", c.service.Name, response.StatusCode, cmp.Or(code, http.StatusText(response.StatusCode)))
	if message != "" {
		text += ": " + message
	}
	// The text is scrubbed before it is truncated, or it could leave part of a credential.
	text = fmt.Sprintf("%.*s", mostCharacters, strings.Join(strings.Fields(c.scrub(r, text)), " "))
	switch status := response.StatusCode; {
	case c.quotaSpent(code):
		text += " (the plan's calls for this month are used up: sync less often, or change the plan)"
	case status/100 == 3:
		text += " (a redirect is never followed: check the connection's url)"
	case status == http.StatusUnauthorized:
		text += " (check the connection's secret)"
	case status == http.StatusForbidden || status == http.StatusNotFound:
		text += " (check that it exists, and is shared with the connection's account)"
	}
	return &Refusal{Status: response.StatusCode, Code: code, message: text, retryAfter: response.Header.Get("Retry-After")}
}

// scrub takes out the credentials that went with r, which a service may echo.
func (c *Client) scrub(r Request, text string) string {
	for _, secret := range []string{c.token, r.Token, r.Form.Get("client_secret")} {
		if secret != "" {
			text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(text)
		}
	}
	return text
}
