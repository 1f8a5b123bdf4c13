// Package webhook queues notifications in the catalog, and posts them in a form that Slack's incoming webhooks take.
// A webhook's URL is a secret. It stays in the environment, and no error has any part of it.
package webhook

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/outbox"
)

// The events, as `notify` names them.
const (
	Failed      = "failed"
	Denied      = "denied"
	Warned      = "warned"
	Stale       = "stale"
	DeadLetters = "dead_letters"
	Clearance   = "clearance"
)

const (
	kindNotification = "notification"
	// maxTextLength, in characters, keeps a text within what Slack shows of a message.
	maxTextLength = 1000
)

// Notification tells of one event. It names things of the definition, and quotes no value, error or file's name.
type Notification struct {
	Event    string `json:"event"`
	Text     string `json:"text"`
	Pipeline string `json:"pipeline,omitempty"`
	Step     string `json:"step,omitempty"`
	Table    string `json:"table,omitempty"`
	Run      string `json:"run,omitempty"`
}

// message is a notification as it is posted. Slack reads text and mrkdwn, and ignores the rest.
type message struct {
	Notification
	Markdown bool `json:"mrkdwn"`
	// ID lets a receiver recognise a message that comes twice.
	ID      string    `json:"id"`
	Project string    `json:"project"`
	Time    time.Time `json:"time"`
}

// Notifier serves the webhooks of one version of a project.
type Notifier struct {
	Store      catalog.Store
	Definition *definition.Project
	// Senders is shared by all versions of the project.
	Senders *Senders
}

func queueOf(variable string) outbox.Queue {
	return outbox.Queue{Kind: kindNotification, Prefix: variable + "/"}
}

// Wants reports whether any webhook is told of an event.
func (n *Notifier) Wants(event string) bool {
	isTold := func(w definition.Webhook) bool { return slices.Contains(w.On, event) }
	return slices.ContainsFunc(n.Definition.Webhooks, isTold)
}

// slackEscapes has the characters with which a text could mention a channel, or hide a link.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Queue adds a notification to the change that it tells of, once for each webhook that is told of its event.
func (n *Notifier) Queue(change *catalog.Change, notification Notification) {
	text := []rune("[" + n.Definition.Name + "] " + notification.Text)
	notification.Text = slackEscapes.Replace(string(text[:min(len(text), maxTextLength)]))
	m := message{Notification: notification, ID: rand.Text(), Project: n.Definition.Name, Time: time.Now().UTC()}
	for _, w := range n.Definition.Webhooks {
		if slices.Contains(w.On, notification.Event) {
			queueOf(w.Variable).Add(change, m.Time, m)
		}
	}
}

// QueueClearanceRequest tells of a request that awaits approval. It leaves out the purpose, which is free text and may
// name a person in the lake.
func (n *Notifier) QueueClearanceRequest(change *catalog.Change, user, scope string) {
	n.Queue(change, Notification{
		Event: Clearance,
		Text:  user + " requests a clearance for " + scope + ". `sluice clearance list` shows the request.",
	})
}
