package pgwire

import (
	"sync"
	"time"

	"github.com/sluice-data/sluice/internal/pgwire/dialect"
)

// docs/sql-clients.md states these limits.
const (
	defaultTimeout = 30 * time.Second
	// idleResultTimeouts is how many times Options.Timeout a cursor or a suspended portal may be left unread.
	idleResultTimeouts = 4
	// shutdownGrace is how long running statements get to finish. It is under that of the HTTP server.
	shutdownGrace = 20 * time.Second

	maxConnections        = 500
	maxConnectionsPerUser = 100
	// maxSockets leaves room for clients that are signing in, or have come to cancel a statement.
	maxSockets = 2 * maxConnections

	// An open result holds a few megabytes that were read ahead.
	maxOpenResults        = 1000
	maxOpenResultsPerUser = 200

	maxPasswordBytes = 64 << 10
	maxMessageBytes  = dialect.MaxSQLBytes + 64<<10
	maxRowBytes      = 1 << 30

	// These hold for each connection. Cursors count as portals.
	maxPortals        = 32
	maxPortalBytes    = 8 << 20
	maxStatements     = 1000
	maxStatementBytes = 8 << 20
	maxSavepoints     = 1000
)

// lockParsing lets only one of a user's connections parse long SQL at a time. Short SQL does not wait. Tokens take a
// hundred times the memory of their text, and that is the server's own memory.
func (c *conn) lockParsing(bytes int) (unlock func()) {
	if bytes < 16<<10 {
		return func() {}
	}
	stored, _ := c.server.parseLocks.LoadOrStore(c.user, new(sync.Mutex))
	lock := stored.(*sync.Mutex)
	lock.Lock()
	return lock.Unlock
}

// quota counts how many of something are in use, in all and by each user.
type quota struct {
	limit, limitPerUser int

	mu     sync.Mutex
	used   int
	usedBy map[string]int
}

func newQuota(limit, limitPerUser int) *quota {
	return &quota{limit: limit, limitPerUser: limitPerUser, usedBy: map[string]int{}}
}

// take reports whether there was one left for the user.
func (q *quota) take(user string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.used >= q.limit || q.usedBy[user] >= q.limitPerUser {
		return false
	}
	q.used++
	q.usedBy[user]++
	return true
}

func (q *quota) giveBack(user string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.used--
	q.usedBy[user]--
	if q.usedBy[user] == 0 {
		delete(q.usedBy, user)
	}
}
