package authn

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

// claims holds the claims of a provider's token, once its signature, issuer, audience and expiry have been checked.
type claims map[string]any

// find returns a claim by its name, or by a path such as realm_access.roles. A name may itself contain dots, as URLs
// and client ids do.
func (c claims) find(path string) any {
	if value, ok := c[path]; ok {
		return value
	}
	for i, letter := range path {
		if letter != '.' {
			continue
		}
		inner, _ := c[path[:i]].(map[string]any)
		if len(inner) == 0 {
			continue
		}
		if value := claims(inner).find(path[i+1:]); value != nil {
			return value
		}
	}
	return nil
}

// first returns the first of the given claims that is a non-empty string, and its value.
func (c claims) first(paths ...string) (path, text string) {
	for _, path := range paths {
		if text, _ := c.find(path).(string); text != "" {
			return path, text
		}
	}
	return "", ""
}

// texts returns the values of a claim that is a string or a list of strings.
func (c claims) texts(path string) (all []string) {
	values, isList := c.find(path).([]any)
	if !isList {
		values = []any{c.find(path)}
	}
	for _, value := range values {
		if text, ok := value.(string); ok {
			all = append(all, text)
		}
	}
	return all
}

// attributes returns the user attributes whose claims the token has. A list becomes a JSON array of texts.
func (c claims) attributes(claimOf map[string]string) map[string]string {
	byName := map[string]string{}
	for name, path := range claimOf {
		value := c.find(path)
		if list, isList := value.([]any); isList {
			byName[name] = listText(list)
		} else if text, ok := scalarText(value); ok {
			byName[name] = text
		}
	}
	return byName
}

func listText(list []any) string {
	texts := []string{}
	for _, item := range list {
		if text, ok := scalarText(item); ok {
			texts = append(texts, text)
		}
	}
	encoded, _ := json.Marshal(texts) // strings always encode
	return string(encoded)
}

// scalarText refuses a number that decoding may have rounded, since it could then be somebody else's.
func scalarText(value any) (text string, ok bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case bool:
		return strconv.FormatBool(value), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), math.Abs(value) < 1<<53
	}
	return "", false
}

// checkClient refuses a token that was issued to a client that is not allowed. The audience is not enough, since many
// clients may share it.
func (c claims) checkClient(allowed []string) error {
	// The claim's name in OpenID Connect, in RFC 9068, at Okta, and in Entra ID's version 1 tokens.
	_, client := c.first("azp", "client_id", "cid", "appid")
	if len(allowed) == 0 || slices.Contains(allowed, client) {
		return nil
	}
	return fault.New(fault.Unauthenticated,
		"the token was issued to the client %.100q; use Sluice's, or have an admin list it under `clients`", client)
}

// identity returns the person's name, groups and attributes, from the claims that the configuration names.
func (c claims) identity(o *contract.OIDC) (contract.Identity, error) {
	claim, name := c.first(o.NameClaims...)
	id := contract.Identity{Issuer: o.Issuer, Name: name, Groups: c.texts(o.GroupsClaim)}
	id.Attributes = c.attributes(o.AttributeClaims)
	_, named := o.Users[name]
	switch {
	case name == "":
		return contract.Identity{}, fault.New(fault.Unauthenticated,
			"the token has no %s; ask the provider for that claim", strings.Join(o.NameClaims, " or "))
	case claim == "email" && c.find(o.EmailVerifiedClaim) != true:
		return contract.Identity{}, fault.New(
			fault.Unauthenticated,
			"the token has no verified email, since its %s is not true; "+
				"ask the provider for that claim, or choose another `name_claim`",
			o.EmailVerifiedClaim,
		)
	case len(id.Groups) == 0 && !named && c.find("_claim_names."+o.GroupsClaim) != nil:
		return contract.Identity{}, fault.New(
			fault.Unauthenticated,
			"the provider left the %s out of the token, as Entra ID does "+
				"for someone in over 200; have it send app roles, or only the groups that are assigned to Sluice",
			o.GroupsClaim,
		)
	}
	return id, nil
}
