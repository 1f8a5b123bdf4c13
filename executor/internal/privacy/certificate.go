package privacy

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/alias"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// certificateOf returns an erasure as people see it, with a summary of its tombstones.
func certificateOf(e lake.Erasure) contract.Certificate {
	certificate := e.Certificate
	for _, domain := range slices.Sorted(maps.Keys(e.Tombstones)) {
		distinct := slices.Compact(slices.Sorted(slices.Values(e.Tombstones[domain])))
		certificate.Kept = append(certificate.Kept, contract.Tombstones{
			Name:     domain,
			Count:    len(distinct),
			Doubtful: slices.Contains(e.Doubtful, domain),
		})
	}
	return certificate
}

// revealFileNames replaces the aliases in certificates by the files' names, as far as the principal may know those.
func (p *Privacy) revealFileNames(
	ctx context.Context,
	who policy.Principal,
	certificates []contract.Certificate,
) error {
	revealer := p.Reader.NewRevealer(who)
	reveal := func(name string) string {
		if revealed := revealer.Text(ctx, name); revealed != name {
			return revealed
		}
		return p.Reader.DeclaredName(ctx, name)
	}
	for i, c := range certificates {
		certificates[i].Unreached = withFileNames(c.Unreached, reveal)
	}
	return revealer.Record(ctx)
}

// withFileNames replaces each alias that reveal can resolve. A file has an alias for each table that it was loaded
// into, but is listed only once under its name.
func withFileNames(places []contract.Unreached, reveal func(alias string) string) []contract.Unreached {
	named := []contract.Unreached{}
	listed := map[string]bool{}
	for _, place := range places {
		if alias.Is(place.Name) {
			place.Name = reveal(place.Name)
		}
		if alias.Is(place.Name) {
			place.Reason += "; " + alias.Hint
		}
		if place.Kind != "source" || !listed[place.Name] {
			named = append(named, place)
		}
		listed[place.Name] = true
	}
	return named
}
