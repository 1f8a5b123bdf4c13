package definition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// Storage says how to reach S3 and, for a lake on S3, where its files are.
type Storage struct {
	Endpoint, Region string
	storage.Layout
}

var algorithms = map[string]string{"s3": objects.SSES3, "kms": objects.SSEKMS, "none": ""}

func (b *builder) setStorage(n *node) {
	if n == nil || n.invalid {
		return
	}
	s := &b.project.Storage
	s.Endpoint = n.get("endpoint").text()
	s.Region = n.get("region").text()
	if s.Endpoint != "" {
		b.address(n.get("endpoint"), "https", "http")
	}
	if n.get("location") == nil {
		if n.get("protected") != nil || n.get("zones") != nil {
			b.add(n.at, "a lake is on S3 as a whole or not at all; give storage a `location`")
		}
		return
	}
	var defaults storage.Areas
	defaults.Protected.Algorithm = objects.SSES3
	s.Areas = b.areas(n, defaults, false)
	s.Zones = map[string]storage.Areas{}
	for _, f := range b.checkUnique(n.get("zones").entries(), "zone") {
		name := strings.ToLower(f.key)
		if known := b.project.zoneNames(); !slices.Contains(known, name) {
			b.add(f.at, "unknown zone %q%s", name, suggestChoice(name, known))
		}
		s.Zones[name] = b.areas(f.value, s.Areas, s.Protected.Root != s.Open.Root)
	}
	for _, place := range s.Places() {
		if s.Holds(place.Root) {
			b.add(
				n.at,
				"%s lies in the folder open or protected of another location, which Sluice fills itself; "+
					"choose one beside those",
				place.Root,
			)
		}
	}
}

// areas reads the places of the lake or of a zone. The protected area defaults to the open area's location, unless the
// lake has separate locations for the two.
func (b *builder) areas(n *node, inherited storage.Areas, separate bool) storage.Areas {
	a := inherited
	protected := n.get("protected")
	a.Open.Root = cmp.Or(b.root(n.get("location")), a.Open.Root)
	if !separate {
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
