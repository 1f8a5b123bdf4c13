package definition

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

// Lagoon makes a project the edge of a central lake.
type Lagoon struct {
	Name, Lake string
	// Topic, if set, carries the shipments.
	Topic string
	// Forward lists the tables whose rows go to the lake. Fetch maps tables here to the lake's that they copy.
	Forward []string
	Fetch   map[string]string
}

func (b *builder) setLagoon(n *node) {
	if n == nil || n.flawed {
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
	} else if address.Scheme == "http" && address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback() && !valueOr(n.get("plain_http"), false) {
		b.add(
			n.get("lake").at,
			"rows would cross the network in clear; write the lake's address with https://, or add `plain_http: true` inside a private network",
		)
	}
	sources := declarations{}
	for _, table := range n.get("forward").oneOrMany() {
		name := b.tableName(table.text(), table.at)
		if l.Forward = append(l.Forward, name); b.project.Retention(name).Loaded {
			b.add(
				table.at,
				"%s is emptied once it is loaded, which may be before the lake can be reached; forward a table that keeps its rows",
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

// ForwardedAs returns the name of the source that a lagoon's table is in the lake.
func ForwardedAs(table string) string {
	_, name, _ := strings.Cut(table, ".")
	// That source has dead letters of its own.
	if main, dead := strings.CutSuffix(name, deadLetterSuffix); dead {
		return main + "_lagoon" + deadLetterSuffix
	}
	return name
}
