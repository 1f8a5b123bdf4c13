package step

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/lake/alias"
	"github.com/sluice-data/sluice/internal/fault"
)

// A table's pseudonyms and aliases are made under its name. After a rename they are made under its Identity, which the
// catalog keeps, so they stay the same when `renamed_from` has long been removed.

// keepPseudonyms puts the table's identity in the place of its name as the domain of the step's pseudonyms.
func (p *Plan) keepPseudonyms() {
	if p.Previous.Identity == "" || p.Anonymize == nil {
		return
	}
	p.Step = new(*p.Step) // the definition's own step is shared
	p.Anonymize = new(*p.Anonymize)
	p.Anonymize.Columns = slices.Clone(p.Anonymize.Columns)
	for i, technique := range p.Anonymize.Columns {
		if technique.Domain == p.To {
			p.Anonymize.Columns[i].Domain = p.Previous.Identity
		}
	}
}

// OpenAliases returns the book that makes the aliases of the table's files.
func (p *Plan) OpenAliases(ctx context.Context) (*alias.Book, error) {
	book, err := p.Run.openAliases(ctx)
	if err != nil {
		return nil, err
	}
	book.SetIdentity(p.To, p.Previous.Identity)
	return book, nil
}

// checkRenamed keeps a step from starting a table afresh whose rows are still under its former name.
func (p *Plan) checkRenamed(ctx context.Context) error {
	if p.Settings.RenamedFrom == "" || p.Previous.Exists() {
		return nil
	}
	former, err := p.Run.Lake.Table(ctx, p.Settings.RenamedFrom)
	if err != nil || !former.Exists() {
		return err
	}
	return fault.New(fault.Conflict,
		"%s has not been renamed to %s yet; the run's notes say why", former.Name, p.To)
}
