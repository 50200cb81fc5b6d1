package server

// OIDC lets people sign in to the console through an OpenID Connect provider. It needs Accounts.
// Register BaseURL + "/console/sign-in/oidc/callback" there as the redirect address.
type OIDC struct {
	// Issuer is the provider's URL. Empty turns this off.
	Issuer, ClientID, ClientSecret string
	// Scopes are asked for besides openid, email and profile.
	Scopes []string
	// NameClaim names a new account. Empty means email.
	NameClaim string
	// GroupsClaim is in the ID token, and dots reach into its objects. Empty means groups.
	GroupsClaim string
	// RequiredGroup, if set, keeps out those who are not in it.
	RequiredGroup string
	// AdminGroup, if set, makes its members administrators of the instance.
	AdminGroup string
	// Spaces are those that a new account joins.
	Spaces []string
}
