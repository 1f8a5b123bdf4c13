package contract

import "github.com/sluice-data/sluice/policy"

// Identity is how someone has signed in. Their roles are looked up at each use.
type Identity struct {
	// Token is the id of one of Sluice's own.
	Token string `json:"token,omitempty"`
	// Issuer is set for a person whom that provider knows under a Name and in some Groups.
	Issuer string   `json:"issuer,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// With neither, Name is a user of the definition, or "" for the folder's owner.
	Name string `json:"name,omitempty"`
}

// OIDC names an identity provider whose tokens are taken.
type OIDC struct {
	// Audience is that of a request's token, and ClientID that of a browser's sign-in.
	Issuer, Audience, ClientID string
	// Clients are those to which a request's token may have been issued. With none, any may.
	Clients []string
	Scopes  []string
	// The first of NameClaims that a token has names the person.
	NameClaims                      []string
	GroupsClaim, EmailVerifiedClaim string
	// Groups maps a group of the provider to the roles and clearance of its members, and Users a person's name to theirs.
	Groups, Users map[string]policy.Principal
}

// TokenRequest asks for a token.
type TokenRequest struct {
	User    string `json:"user" minLength:"1"`
	Note    string `json:"note,omitempty" maxLength:"200"`
	Expires string `json:"expires,omitempty" doc:"Its lifetime, such as 12h or 90d, up to 366d. The default is 30d"`
}

// ClearanceRequest asks for access to protected data.
type ClearanceRequest struct {
	Scope   string `json:"scope" minLength:"1" maxLength:"300" doc:"A zone, a table or source.NAME"`
	Purpose string `json:"purpose" minLength:"1" maxLength:"2000"`
	Length  string `json:"for,omitempty" doc:"How long it is needed, such as 12h, up to 366d. The default is 30d"`
}
