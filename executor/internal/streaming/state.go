package streaming

import (
	"context"
	"encoding/json"

	"github.com/sluice-data/sluice/executor/internal/step"
)

// encryptState encodes what a window or a join remembers. It is encrypted, since its times come from rows.
func encryptState(ctx context.Context, p *step.Plan, state any) ([]byte, error) {
	encoded, err := json.Marshal(state)
	if err != nil {
		return nil, err
	}
	return p.Run.Lake.Keys.Encrypt(ctx, encoded)
}

// decryptState is the inverse of encryptState. It leaves the state as it is if nothing was stored.
func decryptState(ctx context.Context, p *step.Plan, stored []byte, state any) error {
	if stored == nil {
		return nil
	}
	encoded, err := p.Run.Lake.Keys.Decrypt(ctx, stored)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, state)
}
