package maintain

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/policy"
)

// RotateKey puts the lake's keys under a new master key, which it adds to the given file or, for "", to the present
// one. It returns the file.
func (m *Maintainer) RotateKey(ctx context.Context, who policy.Principal, file string) (_ string, err error) {
	input := policy.Input{Action: "rotate_key", Principal: who}
	if err := m.Guard.Start(ctx, input); err != nil {
		return "", err
	}
	if file == "" {
		if file, err = seal.MasterKeyPath(); err != nil {
			return "", m.Guard.Fail(ctx, input, err)
		}
	}
	change, err := m.Lake.Keys.Rewrap(ctx, file)
	if err != nil {
		return "", m.Guard.Fail(ctx, input, err)
	}
	input.Object = "keyring"
	return file, m.Guard.Finish(ctx, input, change)
}
