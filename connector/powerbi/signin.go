package powerbi

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/vintage-data/vintage/connector/internal/webapi"
	"github.com/vintage-data/vintage/internal/fault"
)

// account signs in with client credentials. Two calls at once may each get a token, which is harmless.
type account struct {
	login   *webapi.Client
	request webapi.Request
	grant   atomic.Pointer[grant]
}

type grant struct {
	token string
	renew time.Time
}

func (a *account) token(ctx context.Context, once bool) (string, error) {
	if g := a.grant.Load(); g != nil && a.login.Now().Before(g.renew) {
		return g.token, nil
	}
	var reply struct {
		Token   string `json:"access_token"`
		Seconds int32  `json:"expires_in"`
	}
	r := a.request
	r.Once = once
	switch err := a.login.Call(ctx, r, &reply); {
	case fault.Refused(err): // This must not look like an error in the query.
		return "", fault.Unavailable("the sign-in was refused: %v", err)
	case err != nil:
		return "", err
	case reply.Token == "":
		return "", fault.Unavailable("the sign-in gave no token")
	}
	a.grant.Store(&grant{reply.Token, a.login.Now().Add(time.Duration(reply.Seconds) * time.Second / 2)})
	return reply.Token, nil
}

// fetch signs in afresh, once, if its token is refused.
func (d *driver) fetch(ctx context.Context, r webapi.Request) (body []byte, err error) {
	for range 2 {
		if r.Token, err = d.account.token(ctx, r.Once); err != nil {
			return nil, err
		}
		body, err = d.api.Fetch(ctx, r)
		if refusal := webapi.RefusalIn(err); refusal.Status != http.StatusUnauthorized && refusal.Code != "TokenExpired" {
			break
		}
		d.account.grant.Store(nil)
	}
	return body, err
}

func explainSignIn(body []byte) (code, message string) {
	var reply struct {
		Error       string
		Description string `json:"error_description"`
	}
	_ = json.Unmarshal(body, &reply) // The status still says something.
	return reply.Error, reply.Description
}
