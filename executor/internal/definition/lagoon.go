package definition

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Lagoon makes a project the edge of a central lake.
type Lagoon struct {
	Name, Lake string
	// Topic, if set, is the Kafka topic through which rows are forwarded.
	Topic string
	// Forward lists the tables whose rows go to the lake.
	Forward []string
	// Fetch maps a table of the lagoon to the lake's table that it is a copy of.
	Fetch map[string]string
}

// Forwards reports whether the project is a lagoon that sends a table's rows to its lake.
func (p *Project) Forwards(table string) bool {
	return p.Lagoon != nil && slices.Contains(p.Lagoon.Forward, table)
}

func (b *builder) setLagoon(n *node) {
	if n == nil || n.invalid {
		return
	}
	l := &Lagoon{
		Name:  cmp.Or(n.get("name").text(), b.project.Name),
		Lake:  n.get("lake").text(),
		Topic: b.topic(n.get("topic")),
		Fetch: map[string]string{},
	}
	if !sourceName.MatchString(l.Name) {
		b.add(n.at, "%q is not a valid name for a lagoon; give it a `name` of letters, digits, _ and -", l.Name)
	}
	address, err := url.Parse(l.Lake)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		b.add(n.get("lake").at, "the lake's address is not a URL; write it as in https://lake.example.org:8420")
	} else if address.Scheme == "http" && !isLoopback(address.Hostname()) && !valueOr(n.get("plain_http"), false) {
		b.add(
			n.get("lake").at,
			"rows would cross the network in clear; write the lake's address with https://, or add `plain_http: "+
				"true` inside a private network",
		)
	}
	sources := declarations{}
	for _, table := range n.get("forward").oneOrMany() {
		name := b.tableName(table.text(), table.at)
		l.Forward = append(l.Forward, name)
		if b.project.Retention(name).Loaded {
			b.add(
				table.at,
				"%s is emptied once it is loaded, which may be before the lake can be reached; "+
					"forward a table that keeps its rows",
				name,
			)
		}
		sources.add(&b.problems, "lake's source", ForwardedAs(name), table.at)
	}
	for _, f := range n.get("fetch").entries() {
		l.Fetch[b.tableName(f.key, f.at)] = f.value.text()
	}
	b.project.Lagoon = l
}

// ForwardedAs returns the name of the source as which a lagoon's table arrives in the lake.
func ForwardedAs(table string) string {
	_, name, _ := strings.Cut(table, ".")
	// In the lake, the main table's source gets a dead-letter table of this very name, so use another.
	if main, dead := strings.CutSuffix(name, deadLetterSuffix); dead {
		return main + "_lagoon" + deadLetterSuffix
	}
	return name
}
