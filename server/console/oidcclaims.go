package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/vintage-data/vintage/catalog/access"
	"github.com/vintage-data/vintage/internal/fault"
)

func (p *provider) nameClaim() string   { return cmp.Or(p.NameClaim, "email") }
func (p *provider) groupsClaim() string { return cmp.Or(p.GroupsClaim, "groups") }

// identity reads the ID token, and asks userinfo for what that lacks, as Okta's does.
func (p *provider) identity(v *visit, token *oidc.IDToken, granted *oauth2.Token) (access.Identity, error) {
	id := access.Identity{Issuer: token.Issuer, Subject: token.Subject, Spaces: p.Spaces}
	var signed, info claims
	if err := token.Claims(&signed); err != nil {
		return id, err
	}
	if p.needsUserInfo(signed) {
		var err error
		// An account that needs nothing from userinfo can sign in while that is down.
		if info, err = p.userInfo(v, token, granted); err != nil {
			v.request.Log().WarnContext(v.ctx, "the sign-in provider's userinfo was not used", "error", err)
		}
	}
	if err := p.readName(&id, signed, info); err != nil {
		return id, err
	}
	return id, p.readGroups(v, &id, signed, info)
}

func (p *provider) needsUserInfo(signed claims) bool {
	if p.found.Load().UserInfoEndpoint() == "" {
		return false
	}
	unproved := p.nameClaim() == "email" && signed.find("email_verified") == nil && signed.find("xms_edov") == nil
	return unproved || signed.text(p.nameClaim()) == "" || signed.find(p.groupsClaim()) == nil
}

func (p *provider) userInfo(v *visit, token *oidc.IDToken, granted *oauth2.Token) (all claims, _ error) {
	info, err := p.found.Load().UserInfo(p.context(v), oauth2.StaticTokenSource(granted))
	if err != nil {
		return nil, err
	}
	if info.Subject != token.Subject {
		return nil, errors.New("it is about another subject than the ID token")
	}
	return all, info.Claims(&all)
}

// readName leaves the name empty if there is none, since only a first sign-in needs one.
func (p *provider) readName(id *access.Identity, signed, info claims) error {
	id.Name = cmp.Or(signed.text(p.nameClaim()), info.text(p.nameClaim()))
	if p.nameClaim() != "email" {
		return nil
	}
	if id.Name == "" {
		// Entra ID sends no address for an account without one. Nothing proves this name.
		id.Name = cmp.Or(signed.text("preferred_username"), info.text("preferred_username"))
		return nil
	}
	for _, c := range []claims{signed, info} {
		if c.text("email") != id.Name {
			continue // It vouches only for its own address.
		}
		if c.says("email_verified", "false") {
			return fault.Forbidden("verify your email address with the provider first")
		}
		// Entra ID has no email_verified. Its optional claim says that the domain's owner vouches for the address.
		if c.says("email_verified", "true") || c.says("xms_edov", "true") {
			id.Verified = strings.Contains(id.Name, "@")
		}
	}
	return nil
}

func (p *provider) readGroups(v *visit, id *access.Identity, signed, info claims) error {
	raw := signed.find(p.groupsClaim())
	if raw == nil {
		raw = info.find(p.groupsClaim())
	}
	if raw == nil {
		id.GroupsUnknown = true
		return p.withoutGroups(v, signed)
	}
	if json.Unmarshal(raw, &id.Groups) != nil {
		id.Groups = []string{""}
		if json.Unmarshal(raw, &id.Groups[0]) != nil {
			return fault.Forbidden("the provider's claim %s is not a list of names: ask an administrator", p.groupsClaim())
		}
	}
	if p.RequiredGroup != "" && !slices.Contains(id.Groups, p.RequiredGroup) {
		return fault.Forbidden("only members of the group %s can sign in here", p.RequiredGroup)
	}
	id.Admin = p.AdminGroup != "" && slices.Contains(id.Groups, p.AdminGroup)
	return nil
}

// withoutGroups refuses a sign-in that needs a group. Past 200 groups Entra ID leaves them all out, and says so.
func (p *provider) withoutGroups(v *visit, signed claims) error {
	const tooMany = "too many groups for the provider to list: an administrator must have it send only those assigned to this application"
	overage := signed.find("_claim_names."+p.groupsClaim()) != nil || signed.says("hasgroups", "true")
	switch {
	case p.RequiredGroup != "" && overage:
		return fault.Forbidden("only members of the group %s can sign in here, and you have %s", p.RequiredGroup, tooMany)
	case p.RequiredGroup != "":
		return fault.Forbidden("only members of the group %s can sign in here, and the provider named none of your groups", p.RequiredGroup)
	case overage:
		v.request.Log().WarnContext(v.ctx, "a user who signed in has "+tooMany, "subject", signed.text("sub"))
	}
	return nil
}

type claims map[string]json.RawMessage

// find returns nil for a claim that is absent or null. Dots in a name reach into objects.
func (c claims) find(name string) json.RawMessage {
	if raw, found := c[name]; found && string(raw) != "null" {
		return raw
	}
	var inner claims
	if outer, rest, dotted := strings.Cut(name, "."); dotted && json.Unmarshal(c[outer], &inner) == nil {
		return inner.find(rest)
	}
	return nil
}

// text reads a claim that is a text, or a list of just one. It is empty for any other.
func (c claims) text(name string) (text string) {
	var list []string
	if json.Unmarshal(c.find(name), &list) == nil && len(list) == 1 {
		return list[0]
	}
	_ = json.Unmarshal(c.find(name), &text)
	return text
}

// says tells whether a claim is a given boolean, which some providers write as text.
func (c claims) says(name, answer string) bool {
	return strings.Trim(string(c.find(name)), `"`) == answer
}
