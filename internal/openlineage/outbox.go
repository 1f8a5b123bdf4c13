package openlineage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/outbox"
)

var queue = outbox.Queue{Kind: "outbox", RefusedKind: "outbox_refused"}

// Queue adds an event to the change that it reports, so that both are committed or neither is.
func Queue(change *catalog.Change, e Event) {
	queue.Add(change, e.time, e)
}

// Receiver is where events go: a URL to post them to, or a file to add them to as JSON lines.
type Receiver struct{ URL, File string }

// Deliver sends the queued events in order, each at least once. What it cannot send stays queued.
func (r Receiver) Deliver(ctx context.Context, store catalog.Store) error {
	refusal, err := queue.Deliver(ctx, store, r.send)
	switch {
	case err != nil:
		return fmt.Errorf("lineage events stay queued, and go out later: %w", err)
	case refusal != nil:
		return fmt.Errorf(
			"the receiver refused an event, which the catalog keeps as %s: %w",
			queue.RefusedKind,
			refusal,
		)
	default:
		return nil
	}
}

func (r Receiver) send(ctx context.Context, event []byte) error {
	if r.URL == "" {
		return appendLine(r.File, event)
	}
	header := http.Header{}
	if key := os.Getenv("OPENLINEAGE_API_KEY"); key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	return outbox.Post(ctx, r.URL, header, event)
}

func appendLine(path string, line []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(append(slices.Clip(line), '\n'))
	return errors.Join(err, file.Sync(), file.Close())
}
