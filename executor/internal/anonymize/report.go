package anonymize

import (
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// Report sums up the measurement of a release.
func (p *Plan) Report(found *policy.Anonymity) *catalog.Release {
	report := &catalog.Release{
		GroupColumns: found.GroupColumns, RequiredK: p.spec.K, RequiredL: p.spec.L,
		K: found.SmallestGroup, L: found.Diversity, Groups: found.Groups, InputRows: found.InputRows, WithheldRows: found.WithheldRows,
	}
	if p.spec.Aggregate == nil && slices.Contains(p.kept, p.subject) {
		report.Subject = p.subject.Name
	}
	return report
}
