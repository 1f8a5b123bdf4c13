package definition

import "cmp"

// OIDC names an identity provider whose tokens the server takes.
type OIDC struct {
	// Audience is the audience of API tokens. ClientID is the client through which browsers sign in.
	Issuer, Audience, ClientID string
	// Clients lists the clients to which an API token may have been issued. If it is empty, any client is accepted.
	Clients []string
	Scopes  []string
	// The first of NameClaims that a token has names the person.
	NameClaims                      []string
	GroupsClaim, EmailVerifiedClaim string
	// AttributeClaims maps a user attribute to the claim that holds it.
	AttributeClaims map[string]string
	// Groups and Users grant roles and clearance, by the provider's group and by the person's name.
	Groups, Users map[string]User
}

func (b *builder) setOIDC(n *node, roles []string) {
	if n == nil || n.invalid {
		return
	}
	issuer := b.address(n.get("issuer"), "https", "http")
	if issuer != nil && issuer.Scheme == "http" && !isLoopback(issuer.Hostname()) {
		b.add(n.get("issuer").at, "the issuer's keys would come over plain HTTP; use its https address")
	}
	if n.get("groups") == nil && n.get("users") == nil {
		b.add(n.at, "oidc admits nobody; give it `groups` or `users`")
	}
	o := &OIDC{
		Issuer:             n.get("issuer").text(),
		Audience:           n.get("audience").text(),
		ClientID:           cmp.Or(n.get("client_id").text(), n.get("audience").text()),
		Clients:            n.get("clients").textsOrOne(),
		Scopes:             n.get("scopes").texts(),
		NameClaims:         n.get("name_claim").textsOrOne(),
		GroupsClaim:        valueOr(n.get("groups_claim"), "groups"),
		EmailVerifiedClaim: valueOr(n.get("email_verified_claim"), "email_verified"),
		AttributeClaims:    attributes(n.get("attribute_claims")),
		Groups:             b.grants(n.get("groups"), roles),
		Users:              b.grants(n.get("users"), roles),
	}
	// An audience other than Sluice's own client may be shared with the provider's other applications, so restrict the
	// clients.
	if o.ClientID != o.Audience || len(o.Clients) > 0 {
		o.Clients = append(o.Clients, o.ClientID)
	}
	if n.get("scopes") == nil {
		o.Scopes = []string{"email", "profile"}
	}
	if len(o.NameClaims) == 0 {
		o.NameClaims = []string{"sub"}
	}
	b.project.OIDC = o
}

func (b *builder) grants(n *node, roles []string) map[string]User {
	granted := map[string]User{}
	for _, entry := range n.entries() {
		granted[entry.key] = b.user(entry.value, roles)
	}
	return granted
}
