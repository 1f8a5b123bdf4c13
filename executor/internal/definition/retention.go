package definition

import (
	"cmp"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/span"
)

// What an erasure does with a person's rows.
const (
	Delete = "delete"
	Redact = "redact"
	Retain = "retain"
)

// OnErase is a table's or a source's on_erase: Delete, Redact, or Retain with a reason. The zero value is unset.
type OnErase struct{ Action, Reason string }

// Retention says how long rows are kept. With Loaded, they stay until they have been loaded into another table.
// Otherwise they stay for Keep after they were written or, if Column is set, after that column's value. The zero value
// keeps them forever.
type Retention struct {
	Loaded bool
	Keep   time.Duration
	Column string
}

const untilLoaded = "loaded"

// OnErase returns what an erasure does in a table: what the table says, or else the source that it is loaded from.
func (p *Project) OnErase(table, source string) OnErase {
	var loaded OnErase
	if s := p.Sources[source]; s != nil {
		loaded = s.OnErase
	}
	return cmp.Or(p.Tables[table].OnErase, loaded, OnErase{Action: Delete})
}

// Retention returns a table's own retention, or else its zone's.
func (p *Project) Retention(table string) Retention {
	name, _, _ := strings.Cut(table, ".")
	zone, _ := p.Zone(name)
	keep, _ := span.Parse(zone.Retention) // checked with the zone
	return cmp.Or(p.Tables[table].Retention, Retention{Loaded: zone.Retention == untilLoaded, Keep: keep})
}

func onErase(parent *node) OnErase {
	if reason := parent.get("on_erase").get("retain").text(); reason != "" {
		return OnErase{Retain, reason}
	}
	return OnErase{Action: parent.get("on_erase").text()}
}

func (b *builder) retention(n *node) Retention {
	switch n.text() {
	case untilLoaded:
		return Retention{Loaded: true}
	case "":
		return Retention{Keep: b.span(n.get("keep")), Column: n.get("column").text()}
	}
	return Retention{Keep: b.span(n)}
}

func (b *builder) span(n *node) time.Duration {
	if n == nil || n.invalid {
		return 0
	}
	length, err := span.Parse(n.text())
	b.check(n.at, err)
	return length
}

func (b *builder) zoneRetention(zone catalog.Zone, n *node) string {
	b.retention(n)
	if !zone.Persistent {
		return cmp.Or(n.text(), "30d")
	}
	if n != nil {
		b.add(n.at, "a persistent zone keeps its data; add `persistent: false`, or set the retention on single tables")
	}
	return ""
}
