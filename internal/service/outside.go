package service

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/internal/symlink"
)

// resolveOutside finds a dataset outside the lake by any of its names. The reference's name may end in a column, and it
// needs no namespace if only one scanned system has the dataset. The dataset is empty if there is none.
func (s *Service) resolveOutside(ctx context.Context, r contract.Ref) (d catalog.Dataset, column string, err error) {
	namespaces := []string{r.Namespace}
	if r.Namespace == "" {
		if namespaces, err = s.Systems.Namespaces(ctx); err != nil {
			return d, "", err
		}
	}
	view, err := symlink.NewView(ctx, s.Store, time.Time{})
	if err != nil {
		return d, "", err
	}
	for _, reading := range readingsOf(r) {
		var keys []catalog.Key
		for _, namespace := range namespaces {
			keys = append(keys, catalog.DatasetKey(catalog.ExternalID(namespace, reading.Name)))
		}
		if d, err = onlyDataset(ctx, view, keys); err != nil || d.Name != "" {
			return d, reading.Column, err
		}
	}
	return d, "", nil
}

// misspeltOutside returns the error for a reference that has found nothing, if it was probably meant for a dataset
// outside the lake: in another case, without its database, or with a typo. Otherwise it returns nil.
func (s *Service) misspeltOutside(ctx context.Context, r contract.Ref) error {
	first, _, _ := strings.Cut(strings.ToLower(r.Name), ".")
	isZone := slices.ContainsFunc(s.Guard.Zones, func(zone catalog.Zone) bool { return zone.Name == first })
	if isZone || first == catalog.Source || first == catalog.Sink {
		return nil
	}
	datasets, err := search.List(ctx, s.Store, search.Filter{"kind": catalog.External}, "", 0)
	if err != nil {
		return err
	}
	var names []string
	for _, d := range datasets {
		names = append(names, catalog.WithoutNamespace(d.ID))
	}
	for _, reading := range readingsOf(r) {
		if hint := outsideHint(reading.Name, names); hint != "" {
			return fault.New(fault.NotFound, "there is no dataset %s%s", r.Name, hint)
		}
	}
	return nil
}

func outsideHint(written string, names []string) string {
	for _, name := range names {
		if strings.HasSuffix(strings.ToLower(name), "."+strings.ToLower(written)) {
			return fmt.Sprintf("; did you mean %q?", name)
		}
	}
	return suggest.Hint(written, names)
}

// readingsOf returns the ways to take a reference: as it is, or with one of the last dots of its name before a column.
func readingsOf(r contract.Ref) []contract.Ref {
	const mostReadings = 10
	readings := []contract.Ref{r}
	for end := len(r.Name); r.Column == "" && len(readings) < mostReadings; {
		if end = strings.LastIndex(r.Name[:end], "."); end < 0 {
			break
		}
		readings = append(readings, contract.Ref{Name: r.Name[:end], Column: r.Name[end+1:]})
	}
	return readings
}

// onlyDataset returns the one dataset that some keys lead to, or an empty one if they lead to none.
func onlyDataset(ctx context.Context, view *symlink.View, keys []catalog.Key) (only catalog.Dataset, err error) {
	if keys, err = view.Shown(ctx, keys...); err != nil {
		return only, err
	}
	datasets, err := catalog.ReadEach[catalog.Dataset](ctx, view, keys)
	for _, d := range datasets {
		switch {
		case d.Name == "":
		case only.Name == "" || only.Name == d.Name:
			only = d
		default:
			first, name := catalog.SplitID(only.Name)
			second, _ := catalog.SplitID(d.Name)
			return catalog.Dataset{}, fault.Invalidf("both %s and %s have %s; name the namespace", first, second, name)
		}
	}
	return only, err
}

// symlinksOf returns a dataset's other names.
func (s *Service) symlinksOf(ctx context.Context, dataset string) ([]catalog.Name, error) {
	view, err := symlink.NewView(ctx, s.Store, time.Time{})
	if err != nil {
		return nil, err
	}
	names, err := view.Names(ctx, dataset)
	return names[dataset], err
}
