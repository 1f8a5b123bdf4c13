// Package outbox keeps messages in the catalog until a receiver has taken them. A message is committed together with
// what it tells of, and is deleted only after it has been sent, so it arrives at least once.
package outbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// postTimeout is how long a receiver may take to answer.
const postTimeout = 5 * time.Second

// timeDigits is the length of the time in a message's id, in nanoseconds.
const timeDigits = 20

// Queue is the messages for one receiver, the oldest first.
type Queue struct {
	// Kind is that of the catalog's nodes. Queues that share one have a Prefix each, which ends in a slash.
	Kind, Prefix string
	// RefusedKind, if set, keeps the messages that the receiver will never take.
	RefusedKind string
}

// Add puts a message into the change that it tells of, so that both are committed or neither is.
func (q Queue) Add(change *catalog.Change, at time.Time, message any) {
	id := fmt.Sprintf("%s%0*d%s", q.Prefix, timeDigits, at.UnixNano(), rand.Text()[:6])
	change.PutJSON(catalog.Key{Kind: q.Kind, ID: id}, message)
}

// Keys lists the queued messages.
func (q Queue) Keys(ctx context.Context, store catalog.Store) ([]catalog.Key, error) {
	nodes, err := store.List(ctx, catalog.Range{Kind: q.Kind, Prefix: q.Prefix, KeysOnly: true})
	keys := make([]catalog.Key, len(nodes))
	for i, n := range nodes {
		keys[i] = n.Key
	}
	return keys, err
}

// TimeOf returns the time with which a message was added.
func TimeOf(key catalog.Key) time.Time {
	own := key.ID[strings.LastIndex(key.ID, "/")+1:]
	nanoseconds, _ := strconv.ParseInt(own[:min(timeDigits, len(own))], 10, 64) // Add has written it
	return time.Unix(0, nanoseconds).UTC()
}

// Deliver sends the queued messages in order. It stops at the first that cannot be sent, which stays queued with all
// after it. A message that the receiver refuses for good leaves the queue, and the last such refusal is returned.
func (q Queue) Deliver(
	ctx context.Context, store catalog.Store, send func(context.Context, []byte) error,
) (refusal, err error) {
	for {
		queued, err := store.List(ctx, catalog.Range{Kind: q.Kind, Prefix: q.Prefix, Limit: 100})
		if err != nil || len(queued) == 0 {
			return refusal, err
		}
		var done catalog.Change
		for _, n := range queued {
			err = send(ctx, n.Body)
			if answer, ok := errors.AsType[*StatusError](err); ok && answer.isFinal() {
				refusal, err = err, nil
				q.keepRefused(&done, n)
			}
			if err != nil {
				break
			}
			done.Delete = append(done.Delete, n.Key)
		}
		if len(done.Delete) > 0 {
			err = errors.Join(err, store.Commit(context.WithoutCancel(ctx), done))
		}
		if err != nil {
			return refusal, err
		}
	}
}

func (q Queue) keepRefused(change *catalog.Change, n catalog.Node) {
	if q.RefusedKind != "" {
		change.Put = append(change.Put, catalog.Node{Key: catalog.Key{Kind: q.RefusedKind, ID: n.ID}, Body: n.Body})
	}
}

// StatusError is an answer other than a success. It has nothing that the receiver has worded.
type StatusError struct{ Code int }

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", e.Code, http.StatusText(e.Code)))
}

// isFinal reports whether the answer is about the one message, so that sending it again would not help.
func (e *StatusError) isFinal() bool {
	switch e.Code {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return true
	default:
		return false
	}
}

// Post sends a message as JSON. An error of the network may name the host, but not the rest of the address.
func Post(ctx context.Context, address string, header http.Header, message []byte) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(message))
	if err != nil {
		return errors.New("the address is not a URL")
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/json")
	// Following a redirect could turn the POST into a GET that succeeds.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // the status is the whole answer
	if response.StatusCode/100 != 2 {
		return &StatusError{Code: response.StatusCode}
	}
	return nil
}
