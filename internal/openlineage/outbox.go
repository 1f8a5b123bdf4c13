package openlineage

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

const (
	kindOutbox  = "outbox"
	kindRefused = "outbox_refused"
	sendTimeout = 5 * time.Second
)

// Queue adds an event to the change that it reports, so that both are committed or neither is.
func Queue(change *catalog.Change, e Event) {
	change.PutJSON(catalog.Key{Kind: kindOutbox, ID: fmt.Sprintf("%020d%s", e.time.UnixNano(), rand.Text()[:6])}, e)
}

// Receiver is where events go: a URL to post them to, or a file to add them to as JSON lines.
type Receiver struct{ URL, File string }

// errRefused means that the receiver will never take this one event.
var errRefused = errors.New("the receiver refused an event, which the catalog keeps as " + kindRefused)

// Deliver sends the queued events in order, each at least once. What it cannot send stays queued.
func (r Receiver) Deliver(ctx context.Context, store catalog.Store) error {
	var refusal error
	for {
		queued, err := store.List(ctx, catalog.Range{Kind: kindOutbox, Limit: 100})
		if err != nil || len(queued) == 0 {
			return errors.Join(err, refusal)
		}
		var done catalog.Change
		for _, n := range queued {
			err = r.send(ctx, n.Body)
			if errors.Is(err, errRefused) {
				refusal = err
				err = nil
				done.Put = append(done.Put, catalog.Node{Key: catalog.Key{Kind: kindRefused, ID: n.ID}, Body: n.Body})
			}
			if err != nil {
				err = fmt.Errorf("lineage events stay queued, and go out later: %w", err)
				break
			}
			done.Delete = append(done.Delete, n.Key)
		}
		if len(done.Delete) > 0 {
			err = errors.Join(err, store.Commit(context.WithoutCancel(ctx), done))
		}
		if err != nil {
			return err
		}
	}
}

func (r Receiver) send(ctx context.Context, event []byte) error {
	if r.URL == "" {
		return appendLine(r.File, event)
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(event))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if key := os.Getenv("OPENLINEAGE_API_KEY"); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	// Following a redirect could turn the POST into a GET that succeeds.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // without the URL, whose query may hold a key
	}
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // the status is the whole answer
	if response.StatusCode/100 == 2 {
		return nil
	}
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return fmt.Errorf("%w: %s", errRefused, response.Status)
	default:
		return fmt.Errorf("the receiver answered %s", response.Status)
	}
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
