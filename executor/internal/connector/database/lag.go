package database

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// A row can be committed after rows with a later cursor value, and a load that has passed its value never sees it. To
// avoid that, a load may stay some time behind the present. Sessions are in UTC, but a cursor without a time zone has
// the local time of its writers.

// maxClockShift is the most by which a zone sets its clocks back.
const maxClockShift = 2 * time.Hour

var readsClock = regexp.MustCompile(`(?i)\b(current_(timestamp|date)|localtime(stamp)?)\b|` +
	`\b(now|sysdate|curdate|(clock|statement|transaction)_timestamp)\s*\(`)

// settled returns the condition for the rows that are old enough to be read, or "" for all.
func (r *Reader) settled(ctx context.Context) (string, error) {
	if r.source.Lag > 0 {
		limit, err := r.lagLimit(ctx)
		return r.quotedCursor() + " <= " + sqltext.String(limit.Format(time.DateTime)), err
	}
	hasNoZone := r.cursorType == "DATE" || r.cursorType == "TIMESTAMP"
	if r.source.Incremental && hasNoZone && readsClock.MatchString(r.source.Query) {
		return r.settledInServerZone(ctx)
	}
	return "", nil
}

// lagLimit returns the cursor value that lies the source's lag behind the server's clock.
func (r *Reader) lagLimit(ctx context.Context) (time.Time, error) {
	now, err := r.conn.readTime(ctx, "LOCALTIMESTAMP")
	if err != nil {
		return time.Time{}, err
	}
	limit := now.Add(-r.source.Lag)
	if r.cursorType == timestampTZ {
		return limit, nil
	}
	offset, err := r.cursorOffset(ctx, limit)
	if err != nil {
		return time.Time{}, err
	}
	// When clocks go back, an hour's values occur twice. Those rows wait until the second time.
	coming, err := r.cursorOffset(ctx, now.Add(maxClockShift))
	return limit.Add(min(offset, coming)), err
}

// cursorOffset returns how far the cursor's zone is ahead of UTC at a moment.
func (r *Reader) cursorOffset(ctx context.Context, at time.Time) (time.Duration, error) {
	if r.source.Zone != nil {
		_, seconds := at.In(r.source.Zone).Zone()
		return time.Duration(seconds) * time.Second, nil
	}
	var local time.Time
	err := r.conn.inServerZone(ctx, func() (err error) {
		local, err = r.conn.readTime(ctx, r.conn.localTime(at.Unix()))
		return err
	})
	return local.Sub(at.Truncate(time.Second)), err
}

// settledInServerZone returns the condition for a query that reads the clock to stay behind it. Its author may have
// meant UTC or the server's zone, so the condition keeps only the rows that the query would give in both.
func (r *Reader) settledInServerZone(ctx context.Context) (string, error) {
	offset, err := r.cursorOffset(ctx, time.Now())
	if err != nil || offset == 0 {
		return "", err
	}
	r.Notes = append(
		r.Notes,
		fmt.Sprintf("the query reads the clock, the cursor %s has no time zone, and the server is not in UTC, "+
			"so rows may wait for hours; use `cursor_lag` to stay behind late commits", r.source.Cursor),
	)
	var latest [][]string
	err = r.conn.inServerZone(ctx, func() (err error) {
		latest, err = collect(ctx, r.conn, "SELECT max("+r.quotedCursor()+") FROM ("+r.query+") AS settled")
		return err
	})
	if err != nil || latest[0][0] == "" {
		return "FALSE", err
	}
	return r.quotedCursor() + " <= " + sqltext.String(latest[0][0]), nil
}

// inServerZone calls do with the session in the server's default time zone.
func (c *Conn) inServerZone(ctx context.Context, do func() error) error {
	if err := c.exec(ctx, c.setZone("DEFAULT")); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return c.exec(ctx, c.setZone("'+00:00'"))
}

// readTime evaluates an expression for a timestamp without a zone.
func (c *Conn) readTime(ctx context.Context, expression string) (time.Time, error) {
	rows, err := collect(ctx, c, "SELECT "+expression)
	if err != nil {
		return time.Time{}, err
	}
	moment, err := time.Parse(time.DateTime, rows[0][0])
	if err != nil {
		return moment, safeError{
			errors.New("the server does not tell its time; remove `cursor_lag`, or check the server's clock"),
		}
	}
	return moment, nil
}
