package api

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

const (
	zonePoll      = 200 * time.Millisecond
	zoneKeepAlive = 15 * time.Second
	// deniedFor is how long a table is skipped after a denial, so that not every commit to it records another one.
	deniedFor = time.Minute
)

// newRows is an event of a zone's stream: the rows that were added to a table, up to a version.
type newRows struct {
	Table   string `json:"table"`
	Version int64  `json:"version"`
	queryResult
}

type followZoneInput struct {
	Name  string `path:"name"`
	Table string `query:"table" doc:"Only this one, as zone.table"`
}

func routeZoneStream(r router) {
	op := r.eventsOperation("GET /zones/{name}/events",
		"followZone: Follow the new rows of a zone's tables as server-sent events, as far as the caller may read them")
	register(r, op, func(c call, in *followZoneInput) (huma.StreamResponse, error) {
		f := &zoneFollower{
			server:  r.server,
			request: c.request,
			zone:    strings.ToLower(in.Name),
			table:   strings.ToLower(in.Table),
			denied:  map[string]time.Time{},
		}
		if err := c.Guard.Permit(c.ctx, c.who, "read_metadata", f.zone); err != nil {
			return huma.StreamResponse{}, err
		}
		if !slices.ContainsFunc(c.Guard.Zones, func(z catalog.Zone) bool { return z.Name == f.zone }) {
			return huma.StreamResponse{}, fault.New(fault.NotFound, "there is no zone %q", f.zone)
		}
		var err error
		f.sent, err = f.versions(c)
		return huma.StreamResponse{Body: f.follow}, err
	})
}

// zoneFollower polls a zone's tables for one client, and sends their new rows.
type zoneFollower struct {
	*server
	request     *http.Request
	zone, table string
	// sent maps a table to the version up to which the client has been served.
	sent map[string]int64
	// denied maps a table to the time at which the client was last denied it.
	denied map[string]time.Time
}

// versions returns the current version of each table that is followed.
func (f *zoneFollower) versions(c call) (map[string]int64, error) {
	inZone := catalog.Range{Kind: catalog.KindDataset, Prefix: f.zone + "."}
	all, err := catalog.ReadAll[catalog.Dataset](c.ctx, c.Store, inZone)
	versions := map[string]int64{}
	for _, d := range all {
		if d.Kind == catalog.Table && d.View == "" && (f.table == "" || f.table == d.Name) {
			versions[d.Name] = d.Version
		}
	}
	return versions, err
}

func (f *zoneFollower) follow(stream huma.Context) {
	out := beginEvents(stream)
	ctx := stream.Context()
	err := out.send("waiting", struct{}{})
	for err == nil {
		select {
		case <-ctx.Done():
			return
		case <-f.closing:
			return
		case <-time.After(zonePoll):
		}
		err = f.poll(ctx, out)
	}
	_ = out.send("error", f.problemOf(err)) // the reader may be gone
}

// poll sends the rows that are new, or an event that keeps the connection alive.
func (f *zoneFollower) poll(ctx context.Context, out *eventStream) error {
	// The caller is identified again each time, so that a revoked token or a changed role takes effect.
	c, err := f.identify(f.request)
	if err != nil {
		return err
	}
	c.ctx = ctx
	versions, err := f.versions(*c)
	if err != nil {
		return err
	}
	for _, table := range slices.Sorted(maps.Keys(versions)) {
		if versions[table] <= f.sent[table] {
			continue
		}
		if err := f.sendNewRows(*c, out, table, versions[table]); err != nil {
			return err
		}
	}
	if time.Since(out.lastSent) > zoneKeepAlive {
		return out.send("waiting", struct{}{})
	}
	return nil
}

// sendNewRows sends the rows that a table has got since the version that was last sent.
func (f *zoneFollower) sendNewRows(c call, out *eventStream, table string, version int64) error {
	if time.Since(f.denied[table]) <= deniedFor {
		f.sent[table] = version
		return nil
	}
	event := newRows{Table: table, Version: version, queryResult: queryResult{budget: f.queries.NewResultBudget(0)}}
	err := f.queries.Run(c.ctx, c.who.Name, func(ctx context.Context) error {
		return c.Reader.RowsSince(ctx, c.who, table, f.sent[table], &event.Version, &event.queryResult)
	})
	err = event.finish(err)
	f.sent[table] = event.Version
	switch {
	case fault.KindOf(err) == fault.Denied:
		f.denied[table] = time.Now()
		return nil
	case fault.KindOf(err) == fault.Conflict:
		return out.send("gap", map[string]any{"table": table, "version": event.Version})
	case event.Truncated || err == nil && len(event.Rows) > 0:
		return out.send("rows", event)
	}
	return err
}
