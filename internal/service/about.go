package service

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/policy"
)

const maxLabelBytes = 200

func (s *Service) aboutItem(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
) (n catalog.Node, item metadata.Item, err error) {
	t, err := s.target(ctx, who, Place{Namespace: r.Namespace, Dataset: r.Name, Column: r.Column})
	if err == nil && t.Granularity == metadata.Lake {
		err = fault.Invalidf("name a dataset")
	}
	if err == nil {
		n, err = s.node(ctx, metadata.Key(metadata.AboutID(t)))
	}
	if err == nil {
		item, err = catalog.Decode[metadata.Item](n)
	}
	item.ID, item.Target = n.ID, t
	return n, item, err
}

// About returns what people have said about a dataset or a column, which at first is nothing.
func (s *Service) About(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
) (tagged contract.Tagged[metadata.About], err error) {
	n, item, missing := s.aboutItem(ctx, who, r)
	if err := cmp.Or(
		s.Guard.Permit(ctx, who, readMetadata, cmp.Or(item.Target.Dataset, r.String())),
		missing,
	); err != nil {
		return tagged, err
	}
	if tagged.ETag = contract.ETag(n); n.Revision > 0 {
		err = json.Unmarshal(item.Properties, &tagged.Body)
	}
	return tagged, err
}

// SetAbout replaces what is said about a dataset or a column.
func (s *Service) SetAbout(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
	ifMatch string,
	about metadata.About,
) (tagged contract.Tagged[metadata.About], err error) {
	err = again(func() (err error) {
		tagged, err = s.setAbout(ctx, who, r, ifMatch, about)
		return err
	})
	return tagged, err
}

func (s *Service) setAbout(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
	ifMatch string,
	about metadata.About,
) (tagged contract.Tagged[metadata.About], err error) {
	n, item, missing := s.aboutItem(ctx, who, r)
	input, err := s.owned(ctx, who, writeMetadata, cmp.Or(item.Target.Dataset, r.String()))
	if err != nil {
		return tagged, err
	}
	err = s.Apply(ctx, input, func(change *catalog.Change) error {
		err := cmp.Or(
			missing,
			contract.Replacing(change, n, ifMatch),
			tidy("owner", &about.Owners),
			tidy("tag", &about.Tags),
			tidy("term", &about.Terms),
		)
		if err == nil {
			err = s.linkTerms(ctx, change, about.Terms)
		}
		if err != nil {
			return err
		}
		if n.Revision == 0 {
			item.Author, item.Created = who.Name, time.Now().UTC()
		}
		properties, err := json.Marshal(about)
		tagged.ETag, tagged.Body = putItem(
			change,
			who,
			item,
			Content{metadata.ContextAbout, "business", properties},
			about.Terms,
		).ETag, about
		return err
	})
	return tagged, err
}

// tidy trims labels, and drops repeats.
func tidy(what string, labels *[]string) error {
	var kept []string
	for _, label := range *labels {
		label = strings.TrimSpace(label)
		if label == "" || len(label) > maxLabelBytes || strings.ContainsFunc(label, unicode.IsControl) {
			return fault.Invalidf(
				"%.40q cannot be the name of a %s; use 1 to %d bytes on one line",
				label,
				what,
				maxLabelBytes,
			)
		}
		if !slices.ContainsFunc(kept, func(k string) bool { return strings.EqualFold(k, label) }) {
			kept = append(kept, label)
		}
	}
	*labels = kept
	return nil
}

// linkTerms spells the terms as the glossary does. It rewrites each, so that it cannot be deleted as unused meanwhile.
func (s *Service) linkTerms(ctx context.Context, change *catalog.Change, names []string) error {
	for i, name := range names {
		n, term, err := s.term(ctx, name)
		if err != nil {
			return fault.Invalidf("%w", err)
		}
		names[i] = term.Name
		change.Expect(n.Key, n.Revision)
		change.Put = append(change.Put, n)
	}
	return nil
}
