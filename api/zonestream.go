package api

import (
	"errors"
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
	// deniedFor is how long a table that the reader may not read is passed over, lest each commit record a denial.
	deniedFor = time.Minute
)

// newRows is an event of a zone's stream: what a table has been given, up to a version.
type newRows struct {
	Table   string `json:"table"`
	Version int64  `json:"version"`
	queryResult
}

func routeZoneStream(r router) {
	op := r.eventsOperation(
		"GET /zones/{name}/events",
		"followZone: Follow the new rows of a zone's tables as server-sent events, as far as the caller may read them",
	)
	register(r, op, func(c call, in *struct {
		Name  string `path:"name"`
		Table string `query:"table" doc:"Only this one, as zone.table"`
	},
	) (huma.StreamResponse, error) {
		f := &zoneFollower{
			server:  r.server,
			request: c.request,
			zone:    strings.ToLower(in.Name),
			table:   strings.ToLower(in.Table),
			denied:  map[string]time.Time{},
		}
		err := c.Guard.Permit(c.ctx, c.who, "read_metadata", f.zone)
		if err == nil && !slices.ContainsFunc(c.Guard.Zones, func(z catalog.Zone) bool { return z.Name == f.zone }) {
			err = fault.New(fault.NotFound, "there is no zone %q", f.zone)
		}
		if err == nil {
			f.sent, err = f.versions(c)
		}
		return huma.StreamResponse{Body: f.follow}, err
	})
}

type zoneFollower struct {
	*server
	request     *http.Request
	zone, table string
	sent        map[string]int64
	denied      map[string]time.Time
}

func (f *zoneFollower) versions(c call) (map[string]int64, error) {
	all, err := catalog.ReadAll[catalog.Dataset](
		c.ctx,
		c.Store,
		catalog.Range{Kind: catalog.KindDataset, Prefix: f.zone + "."},
	)
	versions := map[string]int64{}
	for _, d := range all {
		if d.Kind == catalog.Table && d.View == "" && (f.table == "" || f.table == d.Name) {
			versions[d.Name] = d.Version
		}
	}
	return versions, err
}

func (f *zoneFollower) follow(stream huma.Context) {
	out, ctx := beginEvents(stream), stream.Context()
	err := out.send("waiting", struct{}{})
	for err == nil {
		select {
		case <-ctx.Done():
			return
		case <-f.closing:
			return
		case <-time.After(zonePoll):
		}
		// Anew each time, so that a revoked token or a changed role ends what it allowed.
		var c *call
		if c, err = f.identify(f.request); err == nil {
			c.ctx = ctx
			err = f.sendNew(*c, out)
		}
		if err == nil && time.Since(out.last) > zoneKeepAlive {
			err = out.send("waiting", struct{}{})
		}
	}
	_ = out.send("error", f.problemOf(err)) // the reader may be gone
}

func (f *zoneFollower) sendNew(c call, out *events) error {
	versions, err := f.versions(c)
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if err != nil || versions[name] <= f.sent[name] {
			continue
		}
		event := newRows{Table: name, Version: versions[name], queryResult: queryResult{maxRows: f.QueryRows}}
		if time.Since(f.denied[name]) > deniedFor {
			_, err = withEngine(f.server, c, func(c call) (struct{}, error) {
				return struct{}{}, c.Reader.RowsSince(
					c.ctx,
					c.who,
					name,
					f.sent[name],
					&event.Version,
					&event.queryResult,
				)
			})
		}
		switch f.sent[name] = event.Version; {
		case fault.KindOf(err) == fault.Denied:
			f.denied[name], err = time.Now(), nil
		case fault.KindOf(err) == fault.Conflict:
			err = out.send("gap", map[string]any{"table": name, "version": event.Version})
		case errors.Is(err, errEnough) || err == nil && len(event.Rows) > 0:
			err = out.send("rows", event)
		}
	}
	return err
}
