package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/webhook"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// A follower runs a step over and over, so it tells of an event once when that begins. It does so again if the event
// lasts for remindAfter, or if it has stopped and comes back after quietPeriod.
const (
	quietPeriod = 15 * time.Minute
	remindAfter = 12 * time.Hour
)

// episode is what the webhooks have last been told of one event of one step.
type episode struct {
	Told time.Time `json:"told"`
	Run  string    `json:"run"`
	// HasEnded is set once the step has run without the event.
	HasEnded bool `json:"ended,omitempty"`
}

// episodesKey names the node with a step's episodes, by their events.
func episodesKey(t step.Task) catalog.Key {
	return catalog.Key{Kind: "notified_step", ID: t.Pipeline + "/" + t.Name}
}

// addNotifications adds what the webhooks are to be told of a unit's outcome to the change that records it.
// Whoever saves a query or ingests a file gets the outcome at once, so those steps are left out.
func (u *unitRun) addNotifications(ctx context.Context, change *catalog.Change) error {
	r := u.run
	if !r.commits() || r.given != nil || len(r.runner.Definition.Webhooks) == 0 {
		return nil
	}
	for i, t := range u.tasks {
		before, _, err := catalog.Read[map[string]episode](ctx, r.runner.Lake.Catalog, episodesKey(t))
		if err != nil {
			return err
		}
		episodes := map[string]episode{}
		maps.Copy(episodes, before)
		for event, text := range eventsOf(t, u.reports[i]) {
			if r.runner.Notifier.Wants(event) {
				r.updateEpisode(change, episodes, t, event, text)
			}
		}
		if !maps.Equal(episodes, before) {
			change.PutJSON(episodesKey(t), episodes)
		}
	}
	return nil
}

// updateEpisode queues a notification if one is due. The text is "" if the step has run without the event.
func (r *run) updateEpisode(change *catalog.Change, episodes map[string]episode, t step.Task, event, text string) {
	last, wasTold := episodes[event]
	switch {
	case text == "" && wasTold:
		last.HasEnded = true
		episodes[event] = last
	case text != "" && r.isNews(last):
		episodes[event] = episode{Told: time.Now().UTC(), Run: r.report.ID}
		r.runner.Notifier.Queue(change, webhook.Notification{
			Event:    event,
			Text:     fmt.Sprintf("%s `sluice runs %s` has the details.", text, r.report.ID),
			Pipeline: t.Pipeline,
			Step:     t.Name,
			Table:    t.To,
			Run:      r.report.ID,
		})
	}
}

// isNews reports whether an event is to be told of, given the last time that it was. A run that somebody has started
// tells of each event once.
func (r *run) isNews(last episode) bool {
	if isFollower := r.shared.Following || r.firings != nil; !isFollower {
		return last.Run != r.report.ID
	}
	age := time.Since(last.Told)
	return age > remindAfter || last.HasEnded && age > quietPeriod
}

// eventsOf maps each event that a report has to its text, and each that it shows to be over to "". A text has no error
// and no violation's message, since those may quote values.
func eventsOf(t step.Task, report step.Report) map[string]string {
	subject := fmt.Sprintf("The step %s, which writes %s,", report.FullName(), t.To)
	switch {
	case report.Status == step.Denied:
		return map[string]string{webhook.Denied: subject + " was denied by " + rulesOf(report.Violations) + "."}
	case report.Status == step.Failed && !lake.IsRulesChanged(report.Cause):
		return map[string]string{webhook.Failed: subject + " failed."}
	case report.Status == step.Failed:
		return map[string]string{webhook.Failed: subject + " was stopped by a change of the rules."}
	case !report.Passed():
		return nil
	}
	events := map[string]string{webhook.Failed: "", webhook.Denied: "", webhook.DeadLetters: ""}
	if len(report.Warnings) == 0 {
		events[webhook.Warned] = ""
	} else if report.Status == step.OK {
		events[webhook.Warned] = subject + " passed with a warning by " + rulesOf(report.Warnings) + "."
	}
	if t.DeadLetters && report.Rows > 0 {
		events[webhook.DeadLetters] = fmt.Sprintf(
			"%d of the messages for %s could not be read, and are in %s.", report.Rows, t.Main(), t.To)
	}
	return events
}

func rulesOf(violations []catalog.Violation) string {
	var rules []string
	for _, v := range violations {
		rules = append(rules, v.Rule)
	}
	slices.Sort(rules)
	rules = slices.Compact(rules)
	if len(rules) == 1 {
		return "the rule " + rules[0]
	}
	return "the rules " + strings.Join(rules, ", ")
}

// notifyWithoutCommit tells of a unit that has committed nothing, in one transaction with any denial's audit entry.
func (u *unitRun) notifyWithoutCommit(ctx context.Context) {
	r := u.run
	// A stream takes the same messages again under new rules, so that is no failure.
	if ctx.Err() != nil || r.shared.Following && failedOnlyForNewRules(u.reports) {
		return
	}
	var change catalog.Change
	err := u.addNotifications(ctx, &change)
	if err == nil && len(change.Put) > 0 {
		err = r.shared.Journal.Write(ctx, change)
	}
	if err != nil {
		report := &u.reports[u.reached]
		report.Notes = append(report.Notes, "no notification of this could be queued: "+Mask(err.Error()))
	}
}
