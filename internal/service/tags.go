package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/policy"
)

const removeTag = "remove_tag"

// TagRemoval takes a tag that follows lineage away from a dataset or a column, and so from what is made of it.
type TagRemoval struct {
	Namespace string `json:"namespace,omitempty"`
	Dataset   string `json:"dataset" minLength:"1" doc:"ZONE.TABLE, or ZONE.TABLE.COLUMN"`
	Column    string `json:"column,omitempty"`
	Tag       string `json:"tag" minLength:"1" maxLength:"200"`
	Reason    string `json:"reason" minLength:"1" maxLength:"2000"`
}

// droppedFollowingTags returns the tags that follow lineage, and that an About's new list of tags lacks.
func (s *Service) droppedFollowingTags(stored metadata.Item, tags []string) (dropped []string, err error) {
	old, err := stored.About()
	for _, tag := range s.Guard.FollowingTags {
		isKept := slices.ContainsFunc(tags, func(kept string) bool {
			return strings.EqualFold(strings.TrimSpace(kept), tag)
		})
		if metadata.IndexOfTag(old.Tags, tag) >= 0 && !isKept {
			dropped = append(dropped, tag)
		}
	}
	return dropped, err
}

// explainTagDenial names the tags in a denial of the permission to remove them, and puts any advice before its fix.
// It returns other errors as they are.
func explainTagDenial(err error, input policy.Input, advice string) error {
	denied, isDenial := errors.AsType[*policy.DeniedError](err)
	if !isDenial {
		return err
	}
	violations := slices.Clone(denied.Violations)
	for i, v := range violations {
		if v.Rule == "permission" {
			v.Reason = fmt.Sprintf("%s %s from %s", v.Reason, strings.Join(input.Tags, ", "), input.Object)
			v.Fix = advice + v.Fix
			v.Message = v.Reason + ". Fix: " + v.Fix
			violations[i] = v
		}
	}
	return fault.New(fault.Denied, "%w", &policy.DeniedError{Violations: violations})
}

// howToKeep is advice for somebody who has left tags out of a new list, and may only have meant to add one.
func howToKeep(tags []string) string {
	flags := make([]string, len(tags))
	for i, tag := range tags {
		if strings.ContainsAny(tag, " \t") {
			tag = strconv.Quote(tag)
		}
		flags[i] = "--tag " + tag
	}
	return fmt.Sprintf("`--tag` replaces the whole list of tags, so add `%s` to keep what follows lineage; "+
		"to take it away, ", strings.Join(flags, " "))
}

// RemoveTag takes a tag away, whether the dataset or column was given it or inherits it.
func (s *Service) RemoveTag(ctx context.Context, who policy.Principal, r TagRemoval) error {
	ref := contract.Ref{Namespace: r.Namespace, Name: r.Dataset, Column: r.Column}
	return retryOnConflict(func() error {
		d, column, missing := s.resolve(ctx, ref)
		input, err := s.inputWithOwners(ctx, who, removeTag, cmp.Or(d.Name, ref.String()))
		if err != nil {
			return err
		}
		input.Object = contract.Ref{Name: input.Object, Column: column}.String()
		input.Tags = []string{r.Tag}
		input.Reason = strings.TrimSpace(r.Reason)
		err = s.Apply(ctx, input, func(change *catalog.Change) error {
			switch {
			case missing != nil:
				return missing
			case input.Reason == "":
				return fault.Invalidf("taking a tag away needs a reason, which goes into the audit trail")
			case metadata.IndexOfTag(s.Guard.FollowingTags, r.Tag) < 0:
				return fault.Invalidf("the tag %q does not follow lineage; set the tags that are to stay, "+
					"with `sluice annotate --tag`", r.Tag)
			}
			return s.takeTag(ctx, change, who, d, column, r.Tag)
		})
		return explainTagDenial(err, input, "")
	})
}

// takeTag adds to a change what removes a tag from a column or, for "", from a dataset. The column may have been
// dropped, since its tags still reach what was made of it.
func (s *Service) takeTag(
	ctx context.Context, change *catalog.Change, who policy.Principal, d catalog.Dataset, column, tag string,
) error {
	target := metadata.Target{Dataset: d.Name, Column: column}
	wasOwn, err := s.takeOwnTag(ctx, change, who, target, tag)
	if err != nil {
		return err
	}
	graph, err := s.provenanceOf(ctx, d)
	if err != nil {
		return err
	}
	wasInherited, err := s.Guard.NewSnapshot().StopTag(ctx, change, graph, target, tag, who.Name)
	if err != nil || wasOwn || wasInherited {
		return err
	}
	if _, err := findColumn(d, column); column != "" && err != nil {
		return err
	}
	return fault.Invalidf("%s does not have the tag %q; `sluice describe` shows which of the table and its columns do",
		contract.Ref{Name: d.Name, Column: column}, tag)
}

func (s *Service) takeOwnTag(
	ctx context.Context, change *catalog.Change, who policy.Principal, target metadata.Target, tag string,
) (wasOwn bool, err error) {
	key := metadata.Key(metadata.AboutID(target))
	item, revision, err := catalog.Read[metadata.Item](ctx, s.Store, key)
	if err != nil {
		return false, err
	}
	about, err := item.About()
	i := metadata.IndexOfTag(about.Tags, tag)
	if err != nil || i < 0 {
		return false, err
	}
	about.Tags = slices.Delete(about.Tags, i, i+1)
	properties, err := json.Marshal(about)
	change.Expect(key, revision)
	putItem(
		change,
		who,
		item,
		Content{Context: item.Context, Category: item.Category, Properties: properties},
		about.Terms,
	)
	return true, err
}

// provenanceOf returns what a dataset's current version was made from, as far as anything follows lineage to it.
func (s *Service) provenanceOf(ctx context.Context, d catalog.Dataset) (provenance.Graph, error) {
	if d.Kind != catalog.Table && d.Kind != catalog.Sink {
		return nil, nil
	}
	return s.Guard.Provenance(ctx, d.Name, d.Version)
}

// addInherited adds the tags and the purposes that have followed lineage to a described dataset and its columns.
func (s *Service) addInherited(ctx context.Context, described *contract.Description, d catalog.Dataset) error {
	graph, err := s.provenanceOf(ctx, d)
	if err != nil || graph == nil {
		return err
	}
	described.Purposes, described.PurposesFrom = s.Guard.PurposesOf(graph, described.ID)
	said := s.Guard.NewSnapshot()
	if described.InheritedTags, err = said.Inherited(ctx, graph, described.ID, ""); err != nil {
		return err
	}
	for i, c := range described.Columns {
		if described.Columns[i].InheritedTags, err = said.Inherited(ctx, graph, described.ID, c.Name); err != nil {
			return err
		}
	}
	return nil
}

// inheritedTags returns, for each table that has any, the tags that have followed lineage to it or to its columns.
func (s *Service) inheritedTags(ctx context.Context) (map[string][]string, error) {
	nodes, err := s.Store.List(ctx, catalog.Range{Kind: provenance.Kind, KeysOnly: true})
	if err != nil {
		return nil, err
	}
	byTable := map[string][]string{}
	said := s.Guard.NewSnapshot()
	for _, n := range nodes {
		d, _, err := catalog.Read[catalog.Dataset](ctx, s.Store, catalog.DatasetKey(n.ID))
		if err != nil {
			return nil, err
		}
		graph, err := s.provenanceOf(ctx, d)
		if err != nil {
			return nil, err
		}
		for _, column := range append(d.ColumnNames(), "") {
			inherited, err := said.Inherited(ctx, graph, d.Name, column)
			if err != nil {
				return nil, err
			}
			for _, found := range inherited {
				byTable[d.Name] = append(byTable[d.Name], found.Tag)
			}
		}
	}
	return byTable, nil
}
