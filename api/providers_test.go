package api_test

import (
	"crypto/rand"
	"crypto/rsa"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
)

// recipe returns the settings that the manual gives for a provider, with another issuer.
func recipe(t *testing.T, provider, issuer string) string {
	manual, err := os.ReadFile("../docs/api.md")
	must(t, err)
	found := regexp.MustCompile(`(?s)\*\*` + provider + "\\.\\*\\*.*?```yaml\n(.*?)```").FindSubmatch(manual)
	if found == nil {
		t.Fatalf("the manual has no recipe for %s", provider)
	}
	return regexp.MustCompile(`issuer: .*`).ReplaceAllLiteralString(string(found[1]), "issuer: "+issuer)
}

func TestEachProvidersRecipe(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	provider := &oidctest.Server{
		PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}},
	}
	// The token endpoint answers with the code as the ID token.
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/token" {
			provider.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, encode(object{"access_token": "unused", "id_token": r.FormValue("code")}))
	}))
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	sign := func(parts ...object) string {
		claims := object{"iss": issuer.URL, "exp": time.Now().Add(time.Hour).Unix()}
		for _, part := range parts {
			maps.Copy(claims, part)
		}
		return oidctest.SignIDToken(key, "k", oidc.RS256, encode(claims))
	}

	const address, analyst = "analyst@example.org", `["data_scientist"]`
	analysts := []string{"analysts", "others"}
	entra := object{"aud": "CLIENT_ID", "sub": "pairwise", "oid": "7", "email": address, "roles": analysts}
	keycloak := object{"aud": "account", "azp": "CLIENT_ID", "sub": "7", "realm_access": object{"roles": analysts}}
	for _, c := range []struct {
		provider    string
		edit        []string // pairs of old and new text in the recipe
		name, roles string
		// bearer is a request's token. The ID token of a browser, and each token that is refused, differ from it as
		// given.
		bearer, browser object
		refused         map[string]object // by a part of the answer
	}{
		{
			provider: "Entra ID", name: "7", roles: analyst, bearer: entra,
			refused: map[string]object{
				"expected audience":  {"aud": "another"},
				"no oid":             {"oid": nil},
				"none of the groups": {"roles": nil},
			},
		},
		{
			provider: "Entra ID", name: address, roles: analyst,
			edit: []string{
				"name_claim: oid", "name_claim: email\n  email_verified_claim: xms_edov", "groups_claim: roles", "",
			},
			bearer: object{
				"aud":      "CLIENT_ID",
				"sub":      "pairwise",
				"email":    address,
				"xms_edov": true,
				"groups":   analysts,
			},
			refused: map[string]object{
				"xms_edov is not true": {"xms_edov": false},
				"no verified email":    {"xms_edov": nil, "email_verified": true},
				"over 200": {
					"groups":         nil,
					"_claim_names":   object{"groups": "src1"},
					"_claim_sources": object{"src1": object{}},
				},
			},
		},
		{
			provider: "Keycloak", name: "7", roles: analyst, bearer: keycloak, browser: object{"aud": "CLIENT_ID"},
			refused: map[string]object{
				"issued to the client": {"azp": "another"},
				"under `clients`":      {"azp": nil},
				"expected audience":    {"aud": "another"},
				"none of the groups":   {"realm_access": nil, "roles": analysts},
			},
		},
		{
			provider: "Keycloak", name: "7", roles: analyst,
			edit: []string{"realm_access.roles", "resource_access.lake.example.roles\n  clients: notebooks"},
			bearer: object{
				"aud":             []string{"other", "account"},
				"azp":             "notebooks",
				"sub":             "7",
				"resource_access": object{"lake.example": object{"roles": analysts}},
			},
			browser: object{"aud": "CLIENT_ID", "azp": "CLIENT_ID"},
			refused: map[string]object{"issued to the client": {"azp": "another", "client_id": "notebooks"}},
		},
		{
			provider: "Okta", name: address, roles: analyst,
			bearer:  object{"aud": "api://default", "cid": "CLIENT_ID", "uid": "7", "sub": address, "groups": analysts},
			browser: object{"aud": "CLIENT_ID", "cid": nil, "sub": "7", "preferred_username": address},
			refused: map[string]object{
				"issued to the client": {"cid": "another"},
				"expected audience":    {"aud": "CLIENT_ID"},
			},
		},
		{
			provider: "Google", name: address, roles: `["business_user","data_scientist"]`,
			bearer: object{
				"aud":            "CLIENT_ID",
				"azp":            "CLIENT_ID",
				"sub":            "7",
				"email":          address,
				"email_verified": true,
				"hd":             "example.org",
			},
			refused: map[string]object{
				"no verified email":  {"email_verified": false},
				"none of the groups": {"email": "another@example.org", "hd": nil},
			},
		},
		{
			provider: "Google", name: address, roles: analyst,
			edit:   []string{"groups_claim: hd", "", "groups: {example.org: {roles: [business_user]}}", ""},
			bearer: object{"aud": "CLIENT_ID", "sub": "7", "email": address, "email_verified": true},
		},
	} {
		t.Run(c.provider, func(t *testing.T) {
			l := newLake(t, bare+strings.NewReplacer(c.edit...).Replace(recipe(t, c.provider, issuer.URL)))
			name := encode("oidc:" + c.name)
			caller{t, l, sign(c.bearer)}.get("me").has("name", name).has("roles", c.roles)
			for reason, changes := range c.refused {
				caller{t, l, sign(c.bearer, changes)}.call("GET", "me", nil).is(401).says(reason)
			}

			begun := visit(t, l.url+"/auth/login", "")
			sentTo, err := url.Parse(begun.Get("Location"))
			must(t, err)
			asked := sentTo.Query()
			if asked.Get("client_id") != "CLIENT_ID" {
				t.Errorf("the browser is sent to %s", sentTo)
			}
			cookie, _, _ := strings.Cut(begun.Get("Set-Cookie"), ";")
			code := sign(c.bearer, c.browser, object{"nonce": asked.Get("nonce")})
			signedIn := visit(t, asked.Get("redirect_uri")+"?code="+code+"&state="+asked.Get("state"), cookie)
			caller{t, l, ""}.call("GET", "me", nil, browser(t, signedIn)...).has("name", name).has("roles", c.roles)
		})
	}
}
