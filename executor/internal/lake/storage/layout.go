package storage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
)

const openArea, protectedArea = "open", "protected"

// AuditFolder has the archives of the audit trail. They lie in the protected area, which readers of open tables cannot
// reach. Like the catalog, they have no protected value and are not sealed.
const AuditFolder = protectedArea + "/_audit"

// IsAuditArchive reports whether a path, as Store.Relative gives it, is that of a file in AuditFolder.
func IsAuditArchive(path string) bool {
	name, isInside := strings.CutPrefix(path, AuditFolder+"/")
	return isInside && !strings.Contains(name, "/") && strings.HasSuffix(name, ".jsonl.gz")
}

// Encryption is what the storage does with a file.
type Encryption = objects.Encryption

// Place is a bucket or a prefix, under which files lie as AREA/ZONE/TABLE/FOLDER/FILE.
type Place struct {
	Root string
	Encryption
}

// Areas holds the places of a zone's two areas.
type Areas struct{ Open, Protected Place }

// Layout says where on S3 a lake's files go. The zero value is that of a local lake.
type Layout struct {
	Areas
	// Zones holds the zones that have places of their own.
	Zones map[string]Areas
}

// Places returns one place for each distinct root. The lake's own come before those of zones, and open before
// protected.
func (l Layout) Places() (places []Place) {
	all := []Areas{l.Areas}
	for _, zone := range slices.Sorted(maps.Keys(l.Zones)) {
		all = append(all, l.Zones[zone])
	}
	for _, areas := range all {
		for _, place := range []Place{areas.Open, areas.Protected} {
			if place.Root != "" &&
				!slices.ContainsFunc(places, func(known Place) bool { return known.Root == place.Root }) {
				places = append(places, place)
			}
		}
	}
	return places
}

// Folders returns the folders in a place that belong to the lake.
func (p Place) Folders() []string {
	return []string{p.Root + "/" + openArea, p.Root + "/" + protectedArea}
}

// Holds reports whether a location is in one of the lake's folders.
func (l Layout) Holds(location string) bool {
	_, inside := l.relative(location)
	return inside
}

// relative returns a location's path from its area on.
func (l Layout) relative(location string) (path string, inside bool) {
	for _, place := range l.Places() {
		if slices.ContainsFunc(place.Folders(), func(folder string) bool { return objects.Within(location, folder) }) {
			return location[len(place.Root)+1:], true
		}
	}
	// The location was recorded before the lake was copied here. Only table files are recorded, so it ends in
	// AREA/ZONE/TABLE/FOLDER/FILE.
	parts := strings.Split(location, "/")
	return strings.Join(parts[max(0, len(parts)-5):], "/"), false
}

func (l Layout) placeOf(path string) Place {
	area, rest, _ := strings.Cut(path, "/")
	zone, _, _ := strings.Cut(rest, "/")
	areas := cmp.Or(l.Zones[zone], l.Areas)
	if area == protectedArea {
		return areas.Protected
	}
	return areas.Open
}
