package definition

import (
	"cmp"
	"net"
	"net/url"
	"slices"

	"github.com/dustin/go-humanize"
)

// OpenLineage says where the events of runs go. With neither URL nor File, none is made.
type OpenLineage struct{ Namespace, URL, File string }

func (b *builder) setService(root *node, roles []string) {
	p := b.project
	p.Catalog = root.get("catalog").text()
	if p.Catalog != "" && p.Catalog != "sqlite" {
		b.address(root.get("catalog"), "neo4j", "neo4j+s", "bolt", "bolt+s")
	}
	events := root.get("openlineage")
	p.OpenLineage = OpenLineage{
		Namespace: cmp.Or(events.get("namespace").text(), namespace(p.Name)),
		URL:       events.get("url").text(),
		File:      events.get("file").text(),
	}
	if p.OpenLineage.URL != "" {
		b.address(events.get("url"), "http", "https")
		if p.OpenLineage.File != "" {
			b.add(events.at, "openlineage has both url and file; keep one")
		}
	}
	b.setOIDC(root.get("oidc"), roles)
}

func namespace(project string) string { return "sluice://" + url.PathEscape(project) }

// address parses a URL with one of the schemes, or reports a problem and returns nil. The problem does not quote the
// URL, which may hold a password.
func (b *builder) address(n *node, schemes ...string) *url.URL {
	u, err := url.Parse(n.text())
	switch {
	case err != nil || !slices.Contains(schemes, u.Scheme) || u.Host == "":
		b.add(n.at, "this is not an address such as %s://HOST", schemes[0])
	case u.User != nil:
		b.add(
			n.at,
			"the address holds credentials; remove them, since Sluice takes credentials from the environment only",
		)
	default:
		return u
	}
	return nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (b *builder) setMemory(n *node) {
	if n == nil || n.invalid {
		return
	}
	size, err := humanize.ParseBytes(n.text())
	b.project.Memory = int64(size)
	if err != nil || b.project.Memory < 64e6 {
		b.add(n.at, "the memory must be a size of at least 64MB, such as 8GB")
	}
}
