package sink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/definition"
)

// object is a file on S3. Its rows go there from memory, and the bucket's own encryption applies.
type object struct {
	*definition.Sink
	client *objects.Client
}

func (o object) Gone(ctx context.Context) bool {
	_, err := o.client.Stat(ctx, o.File)
	return errors.Is(err, fs.ErrNotExist)
}

func (o object) Deliver(ctx context.Context, d Delivery) (string, error) {
	w := o.client.Create(ctx, o.File, objects.Encryption{})
	if err := formats[o.Format](w, d); err != nil {
		return "", fmt.Errorf("%s is as it was: %w", o.File, errors.Join(err, w.Abort()))
	}
	return o.File, w.Close()
}
