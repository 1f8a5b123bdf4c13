package api_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/sluice-data/sluice/api"
)

func TestOIDC(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	forger, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	provider := &oidctest.Server{
		PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256},
	}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	l := newLake(t, bare+`oidc:
  issuer: `+issuer.URL+`
  audience: sluice
  name_claim: email
  groups:
    data: {roles: [data_scientist], clearance: [raw]}
    sales: {roles: [business_user]}
`)
	signed := func(key *ecdsa.PrivateKey, changes object) caller {
		claims := object{
			"iss": issuer.URL, "aud": "sluice", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(),
			"email": "root", "email_verified": true, "groups": []string{"sales", "data", "other"},
		}
		maps.Copy(claims, changes)
		return caller{t, l, oidctest.SignIDToken(key, "k", oidc.ES256, encode(claims))}
	}

	member := signed(key, nil)
	member.get("me").has("name", `"oidc:root"`).has("roles", `["business_user","data_scientist"]`).has("clearance", `["raw"]`)
	member.call("GET", "audit", nil).is(403)
	signed(key, object{"groups": "sales"}).get("me").has("roles", `["business_user"]`)
	signed(forger, nil).call("GET", "me", nil).is(401)
	for _, changes := range []object{
		{"exp": time.Now().Add(-time.Hour).Unix()}, {"aud": "another"}, {"iss": issuer.URL + "/another"},
		{"groups": []string{"other"}}, {"groups": nil}, {"email_verified": false}, {"email": nil},
	} {
		signed(key, changes).call("GET", "me", nil).is(401)
	}
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(member.token, ".")[1] + "."
	caller{t, l, unsigned}.call("GET", "me", nil).is(401)

	// A provider that is down locks out only its own users.
	issuer.Close()
	l.restart(t, api.Options{})
	member.call("GET", "me", nil).is(503)
	l.as(t, "root").get("audit?principal=oidc:root&denied=true").has("items.*.action", `["read_audit"]`)
}
