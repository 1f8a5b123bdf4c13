// Package format numbers the forms in which a catalog is stored, exported and backed up.
//
// A catalog has the lowest version that describes it. So an older Sluice goes on opening a lake until that uses
// something which the older one would misread, and then refuses it.
package format

import (
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

const (
	// First is the version of a new catalog.
	First = 1
	// Archived is the version from when on some of the audit trail is in files. A Sluice that does not know them would
	// take the trail for broken, and leave them out of backups.
	Archived = 2
	// Newest is the highest version that this Sluice reads.
	Newest = Archived
)

// KindAuditArchive is the kind of the nodes that describe those files.
const KindAuditArchive = "audit_archive"

// Of returns the lowest version of a catalog that has some nodes.
func Of(nodes ...catalog.Node) int {
	if slices.ContainsFunc(nodes, func(n catalog.Node) bool { return n.Kind == KindAuditArchive }) {
		return Archived
	}
	return First
}
