package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/policy"
)

// LinkedTerm is a term with what it is linked to.
type LinkedTerm struct {
	metadata.Term
	Links []string `json:"links" doc:"The ids of datasets and columns"`
}

func (s *Service) term(ctx context.Context, name string) (n catalog.Node, term metadata.Term, err error) {
	if n, err = s.node(ctx, metadata.TermKey(name)); err == nil {
		term, err = catalog.Decode[metadata.Term](n)
	}
	if err == nil && n.Revision == 0 {
		err = fault.New(fault.NotFound, "the glossary has no term %q; a steward can define it", name)
	}
	return n, term, err
}

func (s *Service) links(ctx context.Context, term catalog.Key) ([]string, error) {
	edges, err := s.Store.Walk(
		ctx,
		catalog.Walk{Start: []catalog.Key{term}, Kinds: []string{metadata.EdgeMeans}, Backward: true, Depth: 1},
	)
	ids := []string{}
	for _, e := range edges {
		ids = append(ids, e.From.ID)
	}
	slices.Sort(ids)
	return ids, err
}

// Terms lists the glossary.
func (s *Service) Terms(
	ctx context.Context,
	who policy.Principal,
	p contract.Paging,
) (contract.Page[metadata.Term], error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return contract.Page[metadata.Term]{}, err
	}
	return contract.List[metadata.Term](ctx, s.Store, catalog.Range{Kind: metadata.KindTerm}, p)
}

// Term returns one term.
func (s *Service) Term(ctx context.Context, who policy.Principal, name string) (contract.Tagged[LinkedTerm], error) {
	n, term, missing := s.term(ctx, name)
	if err := cmp.Or(s.Guard.Permit(ctx, who, readMetadata, ""), missing); err != nil {
		return contract.Tagged[LinkedTerm]{}, err
	}
	links, err := s.links(ctx, n.Key)
	return contract.Tagged[LinkedTerm]{ETag: contract.ETag(n), Body: LinkedTerm{term, links}}, err
}

// Define adds or changes a term.
func (s *Service) Define(
	ctx context.Context,
	who policy.Principal,
	name, ifMatch string,
	m metadata.Meaning,
) (tagged contract.Tagged[metadata.Term], err error) {
	err = s.reapply(
		ctx,
		policy.Input{Action: "write_glossary", Principal: who, Object: name},
		func(change *catalog.Change) error {
			names := []string{name}
			if err := cmp.Or(tidy("term", &names), tidy("synonym", &m.Synonyms)); err != nil {
				return err
			}
			n, old, err := s.term(ctx, names[0])
			if err != nil && fault.KindOf(err) != fault.NotFound {
				return err
			}
			tagged.Body = metadata.Term{
				Name:    cmp.Or(old.Name, names[0]),
				Meaning: m,
				Editor:  who.Name,
				Updated: time.Now().UTC(),
			}
			change.PutJSON(n.Key, tagged.Body)
			tagged.ETag = contract.ETag(change.Put[0])
			return contract.Replacing(change, n, ifMatch)
		},
	)
	return tagged, err
}

// Undefine deletes a term that nothing is linked to.
func (s *Service) Undefine(ctx context.Context, who policy.Principal, name, ifMatch string) error {
	input := policy.Input{Action: "write_glossary", Operation: "delete", Principal: who, Object: name}
	return s.reapply(ctx, input, func(change *catalog.Change) error {
		n, _, err := s.term(ctx, name)
		if err != nil {
			return err
		}
		links, err := s.links(ctx, n.Key)
		if len(links) > 0 {
			return fault.New(
				fault.Conflict,
				"the term is still linked, to %s (of %d in all); unlink it first",
				links[0],
				len(links),
			)
		}
		change.Delete = append(change.Delete, n.Key)
		return cmp.Or(err, contract.Replacing(change, n, ifMatch))
	})
}
