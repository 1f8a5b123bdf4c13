package service

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/sluice-data/sluice/internal/contract"
)

// memberAttributes returns the attributes of a person whom the identity provider has signed in. Those under the
// person's own name win over the claims, and the claims over those of the person's groups.
func memberAttributes(o *contract.OIDC, id contract.Identity) map[string]string {
	attributes := groupAttributes(o, id.Groups)
	for name, value := range id.Attributes {
		// A session may be older than the definition.
		if _, stillNamed := o.AttributeClaims[name]; stillNamed {
			attributes[name] = value
		}
	}
	maps.Copy(attributes, o.Users[id.Name].Attributes)
	return attributes
}

// groupAttributes leaves out an attribute on which the groups disagree, since either value could show the wrong rows.
func groupAttributes(o *contract.OIDC, groups []string) map[string]string {
	attributes, disputed := map[string]string{}, map[string]bool{}
	for _, group := range groups {
		for name, value := range o.Groups[group].Attributes {
			if earlier, found := attributes[name]; found && earlier != value {
				disputed[name] = true
			}
			attributes[name] = value
		}
	}
	maps.DeleteFunc(attributes, func(name, _ string) bool { return disputed[name] })
	return attributes
}

func (s *Service) sealAttributes(ctx context.Context, attributes map[string]string) ([]byte, error) {
	if len(attributes) == 0 {
		return nil, nil
	}
	encoded, err := json.Marshal(attributes)
	if err != nil {
		return nil, err
	}
	return s.Sealer.Encrypt(ctx, encoded)
}

func (s *Service) unsealAttributes(ctx context.Context, sealed []byte) (attributes map[string]string, err error) {
	if len(sealed) == 0 {
		return nil, nil
	}
	encoded, err := s.Sealer.Decrypt(ctx, sealed)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &attributes)
	return attributes, err
}
