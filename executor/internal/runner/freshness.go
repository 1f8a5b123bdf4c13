package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/webhook"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
)

// Freshness returns how those of the named tables stand that declare a freshness. Without names, it returns all.
func (r *Runner) Freshness(ctx context.Context, tables ...string) ([]contract.Freshness, error) {
	if len(tables) == 0 {
		tables = slices.Sorted(maps.Keys(r.Definition.Tables))
	}
	all := []contract.Freshness{}
	for _, name := range tables {
		maxAge := r.Definition.Tables[name].Freshness
		if maxAge == 0 {
			continue
		}
		refreshed, err := r.refreshed(ctx, name, map[string]bool{})
		if err != nil {
			return nil, err
		}
		all = append(all, contract.Freshness{
			Table:         name,
			MaxAgeSeconds: int64(maxAge / time.Second),
			Refreshed:     refreshed,
			Stale:         time.Since(refreshed) > maxAge,
		})
	}
	return all, nil
}

// refreshed returns when a table's newest data entered the lake. A view has that of the tables beneath it.
func (r *Runner) refreshed(ctx context.Context, name string, visited map[string]bool) (time.Time, error) {
	table, err := r.Lake.Table(ctx, name)
	if err != nil {
		return time.Time{}, err
	}
	view := table.Memory.View
	if view == nil || len(view.Tables) == 0 {
		return table.Refreshed(), nil
	}
	visited[name] = true
	var newest time.Time
	for _, beneath := range view.Tables {
		if beneath = lineage.Unversioned(beneath); visited[beneath] {
			continue
		}
		at, err := r.refreshed(ctx, beneath, visited)
		if err != nil {
			return time.Time{}, err
		}
		if at.After(newest) {
			newest = at
		}
	}
	return newest, nil
}

// staleness is what the webhooks know of a table's freshness.
type staleness struct {
	// Awaited is when the table was first found never to have been written.
	Awaited time.Time `json:"awaited,omitzero"`
	Told    time.Time `json:"told,omitzero"`
}

// CheckFreshness is Freshness for all tables. It also queues a notification for each that has gone stale since the
// webhooks were last told.
func (r *Runner) CheckFreshness(ctx context.Context) ([]contract.Freshness, error) {
	all, err := r.Freshness(ctx)
	if err != nil || !r.Notifier.Wants(webhook.Stale) {
		return all, err
	}
	for _, f := range all {
		if !f.Stale {
			continue
		}
		// After a conflict, another process has just done the same.
		if err := r.notifyStale(ctx, f); err != nil && !errors.Is(err, catalog.ErrConflict) {
			return all, err
		}
	}
	return all, nil
}

func (r *Runner) notifyStale(ctx context.Context, f contract.Freshness) error {
	key := catalog.Key{Kind: "notified_stale", ID: f.Table}
	known, revision, err := catalog.Read[staleness](ctx, r.Lake.Catalog, key)
	if err != nil {
		return err
	}
	now := time.Now().UTC()
	since := f.Refreshed
	if since.IsZero() {
		since = known.Awaited // a new table gets its whole period for its first run
	}
	var change catalog.Change
	switch wentStale := since.Add(f.MaxAge()); {
	case since.IsZero():
		known.Awaited = now
	case now.After(wentStale) && known.Told.Before(wentStale):
		known.Told = now
		r.Notifier.Queue(&change, webhook.Notification{Event: webhook.Stale, Text: f.String() + ".", Table: f.Table})
	default:
		return nil
	}
	change.Expect(key, revision)
	change.PutJSON(key, known)
	return r.Lake.Catalog.Commit(ctx, change)
}

// noteStaleTables lists in a run's report the tables that are stale once it has ended.
func (r *run) noteStaleTables(ctx context.Context) {
	all, err := r.runner.CheckFreshness(ctx)
	if err != nil {
		r.note("the tables' freshness could not be checked: " + Mask(err.Error()))
	}
	for _, f := range all {
		if f.Stale {
			r.report.Stale = append(r.report.Stale, f.Table)
			r.note(f.String())
		}
	}
}
