package runner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/background"
	"github.com/sluice-data/sluice/internal/contract"
)

const notifyAll = "notify: [{on: [failed, denied, warned, stale, dead_letters, clearance], url_env: HOOK}]\n"

// receiver is a webhook whose URL is in the variable HOOK.
type receiver struct {
	t      *testing.T
	isDown atomic.Bool
	lock   sync.Mutex
	events []string
	bodies string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.isDown.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(request.Body)
		var message struct{ Event, Text string }
		if err := json.Unmarshal(body, &message); err != nil {
			t.Errorf("%v in %s", err, body)
		}
		r.lock.Lock()
		defer r.lock.Unlock()
		r.events = append(r.events, message.Event)
		r.bodies += message.Text + "\n"
	}))
	t.Cleanup(server.Close)
	t.Setenv("HOOK", server.URL+"/t0ps3cret")
	return r
}

func (r *receiver) count() int {
	r.lock.Lock()
	defer r.lock.Unlock()
	return len(r.events)
}

// want checks the events since the last call, in any order, and returns their texts.
func (r *receiver) want(events string) string {
	r.t.Helper()
	r.lock.Lock()
	defer r.lock.Unlock()
	if got := strings.Join(slices.Sorted(slices.Values(r.events)), " "); got != events {
		r.t.Errorf("the webhook was told of %q, want %q: %s", got, events, r.bodies)
	}
	bodies := r.bodies
	r.events, r.bodies = nil, ""
	return bodies
}

func await(t *testing.T, what string, isDone func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !isDone(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("%s never came", what)
		}
	}
}

func TestARunTellsOfWhatWentWrongWithoutAValue(t *testing.T) {
	hook := newReceiver(t)
	p := projecttest.New(t, notifyAll+projecttest.People+`
      - {name: "<!channel> & co", sql: "select 'Quibble'::int as n", to: harmonized.a}
      - {sql: from harmonized.a, to: distilled.blocked}
      - {sql: select illness from raw.people, to: harmonized.b}
      - {sql: select count(*) as n from raw.people, to: harmonized.c}
`)
	p.WriteFile("people.csv", "id,zip,age,born,illness\n1,70173,30,1990-01-01,Quibble\n")
	p.WantRunWith(executor.RunOptions{DryRun: true}, "ok failed blocked denied ok")
	hook.want("")

	p.WantRun("ok failed blocked denied ok")
	texts := hook.want("denied failed warned")
	projecttest.WantContains(t, texts, "main/&lt;!channel&gt; &amp; co", "the rule anonymize-required", "unmeasured")
	if strings.Contains(texts, "Quibble") {
		t.Errorf("a value has left: %s", texts)
	}
	p.WantRun("unchanged failed blocked denied unchanged")
	hook.want("denied failed")

	_, err := p.Service().RequestClearance(
		t.Context(),
		projecttest.Owner,
		contract.ClearanceRequest{Scope: "raw", Purpose: "Quibble"},
	)
	projecttest.Must(t, err)
	p.DeliverNotifications(t.Context())
	if texts := hook.want(
		"clearance",
	); !strings.Contains(texts, "owner requests a clearance for raw") ||
		strings.Contains(texts, "Quibble") {
		t.Errorf("the text is %s", texts)
	}
}

func TestNotificationsOutlastAnOutageAndABackup(t *testing.T) {
	hook := newReceiver(t)
	gone := httptest.NewServer(nil)
	gone.Close()
	t.Setenv("GONE", gone.URL+"/t0ps3cret")
	p := projecttest.New(t, `
notify: [{on: [failed], url_env: GONE}, {on: [failed], url_env: HOOK}, {on: [denied], url_env: UNSET}]
pipelines: {main: {steps: [{sql: "select 'x'::int as n", to: raw.a}, {sql: select 1 as n, to: raw.b}]}}
`)
	hook.isDown.Store(true)
	report, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(t, err)
	notes := fmt.Sprint(report.Notes)
	projecttest.WantContains(t, notes, "for GONE stay queued", "nothing listens", "for HOOK stay queued", "503")
	path, backup := p.MustBackUp()
	if text := notes + string(backup); strings.Contains(text, "t0ps3cret") || strings.Contains(notes, "127.0.0.1") {
		t.Errorf("the URL has leaked: %s", notes)
	}

	restored := projecttest.New(t, strings.TrimPrefix(p.ReadFile("sluice.yaml"), "version: 1\n"))
	t.Setenv("SLUICE_KEY_FILE", p.KeyFile)
	projecttest.Must(t, restored.RestoreFrom(path))
	hook.isDown.Store(false)
	restored.DeliverNotifications(t.Context())
	hook.want("failed")
	webhooks, err := restored.Service().Webhooks(t.Context(), projecttest.Owner)
	projecttest.Must(t, err)
	if got := webhooks.Items; got[0].Queued != 1 || got[1].Queued != 0 || got[2].IsSet {
		t.Errorf("the webhooks are %+v", got)
	}
}

func TestAFollowerTellsOfEachEpisodeOnce(t *testing.T) {
	hook := newReceiver(t)
	p := projecttest.New(t, notifyAll+"tables: {raw.readings: {freshness: 1s}}"+projecttest.Readings+`
      - {sql: "select 'x'::int as n", to: raw.broken, trigger: {every: 1s}}
`)
	var failures, deadLetters atomic.Int64
	done := func(s executor.StepReport) {
		if s.Target == "raw.broken" {
			failures.Add(1)
		} else if strings.HasPrefix(s.Target, "landing.readings_") {
			deadLetters.Add(s.Rows)
		}
	}
	p.Send(projecttest.Reading("ann", 1, 1), `{"owner": "bob", "seen": "soon"}`)
	p.WantRunWith(executor.RunOptions{Select: []string{"+raw.readings"}}, "ok ok ok")
	stop := background.Start(t.Context(), func(ctx context.Context) {
		p.Follow(ctx, projecttest.Owner, executor.RunOptions{Done: done})
	})
	defer stop()
	await(t, "the first episodes", func() bool { return hook.count() >= 3 && failures.Load() >= 2 })
	hook.want("dead_letters failed stale")

	p.Send(projecttest.Reading("ann", 2, 1), `{"owner": "bob", "seen": "soon"}`)
	await(t, "the second staleness", func() bool { return hook.count() >= 1 && deadLetters.Load() == 1 })
	await(t, "an empty queue", func() bool {
		webhooks, err := p.Service().Webhooks(t.Context(), projecttest.Owner)
		return err == nil && webhooks.Items[0].Queued == 0
	})
	hook.want("stale")
}
