package definition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/lake/objects"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// Storage says how S3 is reached, and where on it the lake lies, if it does.
type Storage struct {
	Endpoint, Region string
	storage.Layout
}

var algorithms = map[string]string{"s3": objects.SSES3, "kms": objects.SSEKMS, "none": ""}

func (b *builder) setStorage(n *node) {
	if n == nil || n.flawed {
		return
	}
	s := &b.project.Storage
	if s.Endpoint, s.Region = n.get("endpoint").text(), n.get("region").text(); s.Endpoint != "" {
		b.address(n.get("endpoint"), "https", "http")
	}
	if n.get("location") == nil {
		if n.get("protected") != nil || n.get("zones") != nil {
			b.add(n.at, "a lake is on S3 as a whole or not at all; give storage a `location`")
		}
		return
	}
	s.Areas = b.areas(
		n,
		storage.Areas{Protected: storage.Place{Encryption: storage.Encryption{Algorithm: objects.SSES3}}},
		false,
	)
	s.Zones = map[string]storage.Areas{}
	for _, f := range b.unique(n.get("zones").entries(), "zone") {
		name := strings.ToLower(f.key)
		if known := b.project.zoneNames(); !slices.Contains(known, name) {
			b.add(f.at, "unknown zone %q%s", name, choose(name, known))
		}
		s.Zones[name] = b.areas(f.value, s.Areas, s.Protected.Root != s.Open.Root)
	}
	for _, place := range s.Places() {
		if s.Holds(place.Root) {
			b.add(
				n.at,
				"%s lies in the folder open or protected of another location, which Sluice fills itself; choose one beside those",
				place.Root,
			)
		}
	}
}

// areas reads the places of the lake or of a zone. A protected area follows the open one, unless the lake keeps those apart.
func (b *builder) areas(n *node, inherited storage.Areas, apart bool) storage.Areas {
	a, protected := inherited, n.get("protected")
	if a.Open.Root = cmp.Or(b.root(n.get("location")), a.Open.Root); !apart {
		a.Protected.Root = a.Open.Root
	}
	a.Protected.Root = cmp.Or(b.root(protected.get("location")), a.Protected.Root)
	sse, key := protected.get("sse").text(), protected.get("kms_key").text()
	switch {
	case key != "" && cmp.Or(sse, "kms") != "kms":
		b.add(protected.at, "only `sse: kms` has a kms_key; remove one of them")
	case sse == "none" && b.project.Encryption == "storage":
		b.add(
			protected.at,
			"with `encryption: storage` and `sse: none`, nobody would encrypt protected data; choose s3 or kms",
		)
	case sse != "" || key != "":
		a.Protected.Encryption = storage.Encryption{Algorithm: algorithms[cmp.Or(sse, "kms")], KeyID: key}
	}
	return a
}

func (b *builder) root(n *node) string {
	root := strings.TrimSuffix(n.text(), "/")
	if n == nil || !b.check(n.at, objects.Check(root)) {
		return ""
	}
	return root
}

// checkFile refuses a source's or a sink's file that is neither a local path nor on S3 outside the lake.
func (b *builder) checkFile(at Position, file string) {
	switch scheme, _, isURL := strings.Cut(file, "://"); {
	case !isURL || strings.ContainsAny(scheme, "/."):
	case scheme != "s3":
		b.add(at, "files are not reached by %s://; give a path, or s3://BUCKET/KEY", scheme)
	case b.check(at, objects.Check(file)) && b.project.Storage.Holds(file):
		b.add(at, "%s is inside the lake, whose files only its tables lead to; choose a place outside", file)
	}
}
