package step

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/access"
)

// authorship returns the author of the version that the plan writes, and what they need clearance for to read it.
// Only a table that is written by hand has an author.
func (p *Plan) authorship() (author string, madeFrom []string) {
	previous, principal := p.Previous, p.Run.Principal.Name
	switch {
	case p.Restores:
		return p.Inputs[0].Author, p.Inputs[0].MadeFrom
	case !p.ByHand:
		return "", nil
	case !p.KeepsExistingRows():
		return principal, p.origins()
	case previous.Author == principal:
		return principal, sortedSet(slices.Concat(previous.MadeFrom, p.origins()))
	case previous.Author == "":
		return "", nil
	case !p.HasRows:
		return previous.Author, previous.MadeFrom
	default:
		// The table now has somebody else's rows too, so its author needs clearance for it like anyone.
		return previous.Author, []string{p.To}
	}
}

// origins lists the tables and the source that the step reads, as far as they need clearance.
// A table of the principal's own stands for what it was made from.
func (p *Plan) origins() []string {
	var origins []string
	for i, table := range p.Run.Reader.PolicyTables(p.Inputs, nil) {
		switch {
		case !access.NeedsClearance(table) && !p.Run.Guard.IsLeftOpen(p.Inputs[i].Dataset):
		case table.Author == p.Run.Principal.Name && !table.Closed:
			origins = append(origins, table.MadeFrom...)
		default:
			origins = append(origins, table.Name)
		}
	}
	if p.Load != nil && p.Load.Protected && !strings.HasPrefix(p.Source.Name, lake.IngestPrefix) {
		origins = append(origins, lake.SourceID(p.Source.Name))
	}
	return sortedSet(origins)
}

// changesAuthor reports whether the step makes the table somebody else's, even if its rows stay the same.
func (p *Plan) changesAuthor() bool {
	return p.ByHand && p.Previous.Author != p.Run.Principal.Name
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
