package contract

import "github.com/sluice-data/sluice/policy"

// Identity records how someone has signed in. Their roles are not part of it, and are looked up at each use.
type Identity struct {
	// Token is the id of a token that Sluice has issued.
	Token string `json:"token,omitempty"`
	// Issuer is the identity provider that knows the person under Name, as a member of Groups.
	Issuer string   `json:"issuer,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// Attributes come from the provider's claims. They may be personal data, so a session stores them sealed.
	Attributes map[string]string `json:"-"`
	// If neither Token nor Issuer is set, Name is a user of the definition, or "" for the folder's owner.
	Name string `json:"name,omitempty"`
}

// OIDC configures the identity provider whose tokens Sluice accepts.
type OIDC struct {
	// Audience is the audience required of a bearer token, and ClientID that of the ID token of a browser's sign-in.
	Issuer, Audience, ClientID string
	// Clients lists the clients to which a bearer token may have been issued. If it is empty, any client is accepted.
	Clients []string
	Scopes  []string
	// The first of NameClaims that a token has names the person.
	NameClaims                      []string
	GroupsClaim, EmailVerifiedClaim string
	// AttributeClaims maps a user attribute to the claim that holds it.
	AttributeClaims map[string]string
	// Groups maps a provider's group to the roles and clearance of its members. Users does the same for a person's
	// name.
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
