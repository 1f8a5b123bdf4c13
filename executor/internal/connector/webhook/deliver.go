package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/outbox"
)

const (
	// roundTimeout ends a delivery that has a backlog, so that a command does not wait for all of it.
	roundTimeout = 10 * time.Second
	// After each failure in a row, a follower waits twice as long before it tries a webhook again.
	firstPause, longestPause = time.Second, time.Minute
	// A webhook that is out of reach keeps only its newest notifications, and none that is older than maxAge.
	maxQueued = 1000
	maxAge    = 7 * 24 * time.Hour
)

// Senders has what a process knows of each webhook. Its zero value is ready to use.
type Senders struct {
	lock       sync.Mutex
	byVariable map[string]sender
}

type sender struct {
	isBusy bool
	// failure is that of the last delivery. After one, the next is due at retryAt, which is pause after it.
	failure error
	retryAt time.Time
	pause   time.Duration
}

func (s *Senders) get(variable string) sender {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.byVariable[variable]
}

// begin reports whether the caller may deliver to a webhook, which only one in a process does at a time.
func (s *Senders) begin(variable string) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	state := s.byVariable[variable]
	if state.isBusy {
		return false
	}
	if s.byVariable == nil {
		s.byVariable = map[string]sender{}
	}
	state.isBusy = true
	s.byVariable[variable] = state
	return true
}

func (s *Senders) end(variable string, failure error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	next := sender{failure: failure}
	if failure != nil {
		next.pause = min(max(2*s.byVariable[variable].pause, firstPause), longestPause)
		next.retryAt = time.Now().Add(next.pause)
	}
	s.byVariable[variable] = next
}

// Deliver sends what is queued to all webhooks side by side, and returns a note for each that has not taken it all.
func (n *Notifier) Deliver(ctx context.Context) (notes []string) {
	failures := make([]error, len(n.Definition.Webhooks))
	var sending sync.WaitGroup
	for i, w := range n.Definition.Webhooks {
		sending.Go(func() { failures[i] = n.deliverTo(ctx, w.Variable) })
	}
	sending.Wait()
	for _, err := range append(failures, n.dropExpired(ctx)) {
		if err != nil {
			notes = append(notes, err.Error())
		}
	}
	return notes
}

// StartDue starts a delivery to each webhook that is not resting after a failure, and waits for none.
// It calls onOutage when a webhook begins to fail.
func (n *Notifier) StartDue(ctx context.Context, sending *sync.WaitGroup, onOutage func(variable string, err error)) {
	for _, w := range n.Definition.Webhooks {
		before := n.Senders.get(w.Variable)
		if before.isBusy || time.Now().Before(before.retryAt) {
			continue
		}
		sending.Go(func() {
			if err := n.deliverTo(ctx, w.Variable); err != nil && before.failure == nil {
				onOutage(w.Variable, err)
			}
		})
	}
}

func (n *Notifier) deliverTo(ctx context.Context, variable string) (err error) {
	if !n.Senders.begin(variable) {
		return nil
	}
	defer func() { n.Senders.end(variable, err) }()
	round, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	send := func(ctx context.Context, message []byte) error { return post(ctx, variable, message) }
	refusal, err := queueOf(variable).Deliver(round, n.Store, send)
	switch {
	case err != nil:
		err = fmt.Errorf("notifications for %s stay queued, and go out later: %w", variable, err)
		return errors.Join(err, n.dropOldest(ctx, variable))
	case refusal != nil:
		return fmt.Errorf("a notification for %s is dropped: %w", variable, refusal)
	default:
		return nil
	}
}

func addressIn(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// post words its own errors, since those of the network name the host, which for some services is the secret.
func post(ctx context.Context, variable string, message []byte) error {
	address := addressIn(variable)
	if address == "" {
		return errors.New("the variable is not set; set it to the webhook's URL")
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || !slices.Contains([]string{"http", "https"}, u.Scheme) {
		return errors.New("the variable has no URL that starts with https:// or http://; correct it")
	}
	err = outbox.Post(ctx, address, nil, message)
	_, isAnswer := errors.AsType[*outbox.StatusError](err)
	_, isUnknownHost := errors.AsType[*net.DNSError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil || isAnswer:
		return err
	case isUnknownHost:
		return errors.New("the host's name is unknown")
	case isUntrusted:
		return errors.New("the receiver's certificate is not trusted; name its authority in SSL_CERT_FILE")
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("nothing listens at the host and port")
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the receiver did not answer in time")
	default:
		return errors.New("the connection failed")
	}
}

// dropOldest bounds the queue of a webhook that is out of reach.
func (n *Notifier) dropOldest(ctx context.Context, variable string) error {
	keys, err := queueOf(variable).Keys(ctx, n.Store)
	if err != nil {
		return err
	}
	excess := len(keys) - maxQueued
	var change catalog.Change
	for i, key := range keys {
		if i < excess || isExpired(key) {
			change.Delete = append(change.Delete, key)
		}
	}
	return n.drop(ctx, change)
}

// dropExpired also reaches the queues of webhooks that the definition no longer has.
func (n *Notifier) dropExpired(ctx context.Context) error {
	keys, err := outbox.Queue{Kind: kindNotification}.Keys(ctx, n.Store)
	if err != nil {
		return err
	}
	expired := slices.DeleteFunc(keys, func(key catalog.Key) bool { return !isExpired(key) })
	return n.drop(ctx, catalog.Change{Delete: expired})
}

func isExpired(key catalog.Key) bool { return time.Since(outbox.TimeOf(key)) > maxAge }

func (n *Notifier) drop(ctx context.Context, change catalog.Change) error {
	if len(change.Delete) == 0 {
		return nil
	}
	if err := n.Store.Commit(ctx, change); err != nil {
		return err
	}
	return fmt.Errorf("%d notifications were not delivered in time, and are dropped", len(change.Delete))
}

// Webhooks returns how each webhook stands.
func (n *Notifier) Webhooks(ctx context.Context) ([]contract.Webhook, error) {
	all := []contract.Webhook{}
	for _, w := range n.Definition.Webhooks {
		keys, err := queueOf(w.Variable).Keys(ctx, n.Store)
		if err != nil {
			return nil, err
		}
		state := contract.Webhook{Variable: w.Variable, On: w.On, IsSet: addressIn(w.Variable) != "", Queued: len(keys)}
		if len(keys) > 0 {
			state.Oldest = outbox.TimeOf(keys[0])
		}
		if failure := n.Senders.get(w.Variable).failure; failure != nil {
			state.Error = failure.Error()
		}
		all = append(all, state)
	}
	return all, nil
}
