package privacy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
)

// maxPseudonymDepth is how often a key may have been pseudonymized or hashed on its way, and still be followed.
const maxPseudonymDepth = 2

// resolver finds the values by which the lake knows a person. It takes only those that are known to be theirs alone.
type resolver struct {
	lake    *lake.Lake
	request contract.Subject
	keyring *seal.Keyring
	// sessionOptions has the key with which a session makes tombstones of values.
	sessionOptions engine.Options

	// tables has every table with anybody's values, and parts all their files, those of old versions included.
	tables  []*lake.Table
	parts   []lake.Part
	sources erasure.Sources
	// pseudonyms lists, for each domain of handles, the pseudonym domains that its values have passed through.
	pseudonyms map[string][]string
	// mixedKeys has the ids of columns to which both a former key and the present one were appended.
	mixedKeys map[string]bool

	// found has the person's tombstones. values has the same values in clear, by domain, and is never stored.
	found  erasure.Tombstones
	values map[string][]string
	// contested has the domains in which the person has a value that may be somebody else's too, and so is not used.
	contested map[string]bool
	// alreadyErased has the domains whose rows an earlier erasure of the person has removed.
	alreadyErased map[string]bool
}

// keyDomain returns the domain of the keys of a kind of people.
func keyDomain(kind string) string {
	return "subject " + kind
}

// resolve finds all the values of the person that a request names.
func (p *Privacy) resolve(ctx context.Context, request contract.Subject) (*resolver, error) {
	r, err := p.newResolver(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := r.checkRequest(p.Definition); err != nil {
		return nil, err
	}
	return r, r.findValues(ctx)
}

func (p *Privacy) newResolver(ctx context.Context, request contract.Subject) (_ *resolver, err error) {
	r := &resolver{
		lake:          p.Lake,
		request:       request,
		pseudonyms:    map[string][]string{},
		found:         erasure.Tombstones{},
		values:        map[string][]string{},
		contested:     map[string]bool{},
		alreadyErased: map[string]bool{},
	}
	if err := r.readLake(ctx); err != nil {
		return nil, err
	}
	for _, part := range r.parts {
		for _, handle := range erasure.Handles(part.Relation) {
			domains := slices.Concat(r.pseudonyms[handle.Domain], handle.Domains)
			slices.Sort(domains)
			r.pseudonyms[handle.Domain] = slices.Compact(domains)
		}
	}
	if r.keyring, err = p.Lake.Keys.Keyring(ctx); err != nil {
		return nil, err
	}
	return r, p.Lake.Keys.AddErasureKey(ctx, &r.sessionOptions)
}

func (r *resolver) checkRequest(project *definition.Project) error {
	var kinds []string
	for _, t := range r.tables {
		for _, c := range t.Columns {
			kinds = append(kinds, c.Subject)
		}
	}
	for _, source := range project.Sources {
		for _, c := range source.Columns {
			kinds = append(kinds, c.Subject)
		}
	}
	kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == "" })
	slices.Sort(kinds)
	kinds = slices.Compact(kinds)

	request := r.request
	// In a lake without any subject, an identifier can still find a person.
	needsKind := len(kinds) > 0 || request.By == ""
	switch {
	case strings.TrimSpace(request.Value) == "":
		return fault.Invalidf("the value is empty; give the person's key, or another identifier with --by")
	case needsKind && !slices.Contains(kinds, request.Kind):
		return fault.Invalidf("no column has the subject %q; the lake has: %s%s",
			request.Kind, cmp.Or(strings.Join(kinds, ", "), "none"), suggest.Hint(request.Kind, kinds))
	case request.By == "" && strings.HasPrefix(request.Kind, definition.RowPersonPrefix):
		return fault.Invalidf("these people have no key; name one of their identifiers with --by")
	}
	return nil
}

// findValues finds the person's key, and all that leads on from it.
func (r *resolver) findValues(ctx context.Context) (err error) {
	keys := []string{r.request.Value}
	if r.request.By != "" {
		if keys, err = r.keysByIdentifier(ctx); err != nil {
			return err
		}
	}
	for _, key := range keys {
		r.add(keyDomain(r.request.Kind), key)
	}
	// Until all their keys are known, some of the person's own rows look like other people's. So identifiers come last.
	if err := r.followKeys(ctx); err != nil {
		return err
	}
	if r.request.By != "" {
		if err := r.followGivenIdentifier(ctx, len(keys) > 0); err != nil {
			return err
		}
	}
	if err := r.followIntoKeylessRows(ctx); err != nil {
		return err
	}
	// A guest's order, which an identifier has just found, has a number that leads on to its lines.
	if slices.ContainsFunc(slices.Collect(maps.Keys(r.found)), erasure.IsByIdentifier) {
		if err := r.followKeys(ctx); err != nil {
			return err
		}
	}
	return r.followIdentifiers(ctx)
}

// add takes in one of the person's values.
func (r *resolver) add(domain, value string) {
	r.values[domain] = append(r.values[domain], value)
	r.addWithPseudonyms(r.found, domain, value, maxPseudonymDepth)
}

// tombstonesOf returns tombstones for some values, without taking them in.
func (r *resolver) tombstonesOf(domain string, values ...string) erasure.Tombstones {
	tombstones := erasure.Tombstones{}
	for _, value := range values {
		r.addWithPseudonyms(tombstones, domain, value, maxPseudonymDepth)
	}
	return tombstones
}

// addWithPseudonyms adds a value's tombstone, and those of what pseudonymizing it up to depth times makes of it.
func (r *resolver) addWithPseudonyms(tombstones erasure.Tombstones, domain, value string, depth int) {
	tombstones.Add(r.sessionOptions.PseudonymKeys[erasure.KeyDomain], domain, value)
	if depth == 0 {
		return
	}
	for _, pseudonymDomain := range r.pseudonyms[domain] {
		pseudonym := lineage.HashKeyOf(value)
		if pseudonymDomain != lineage.HashDomain {
			pseudonym = erasure.Digest(r.keyring.PseudonymKey(pseudonymDomain), value)
		}
		r.addWithPseudonyms(tombstones, domain, pseudonym, depth-1)
	}
}

// addInterrupted takes in what an interrupted erasure of the person has found. The rows that told it may be gone.
func (r *resolver) addInterrupted(interrupted lake.Erasure) {
	r.found.AddAll(interrupted.InForce())
	for _, domain := range interrupted.Contested {
		r.contested[domain] = true
	}
}

// addFinished takes in what a finished erasure of the person has found, as far as it is still theirs alone.
func (r *resolver) addFinished(ctx context.Context, finished lake.Erasure) (err error) {
	// The rows with their identifiers are gone, and any that have come since are a newcomer's.
	for domain := range finished.InForce() {
		r.alreadyErased[domain] = erasure.ValueOrigin(domain) != ""
	}
	for _, domain := range finished.Contested {
		if erasure.ValueOrigin(domain) != "" {
			r.contested[domain] = true
		}
	}
	r.found.AddAll(finished.InForce().Barring())
	for _, t := range r.tables {
		if r.found, _, err = r.lake.WithoutReassigned(ctx, r.found, t.Relation); err != nil {
			return err
		}
	}
	return nil
}

// requestDigest identifies the request, without telling whom it names.
func (r *resolver) requestDigest() string {
	fields := []string{r.request.Kind, strings.ToLower(r.request.By), r.request.Value}
	return r.keyring.Digest("request", strings.Join(fields, "\n"))
}

// hasAnyRow reports whether any table has a row of the person.
func (r *resolver) hasAnyRow(ctx context.Context) (bool, error) {
	for _, part := range r.parts {
		screen := r.found.Screen(part.Relation, true)
		if screen == nil {
			continue
		}
		counts, err := r.ints(ctx, part, screen.Count(part.From()))
		if err != nil {
			return false, err
		}
		if counts[0]+counts[1] > 0 {
			return true, nil
		}
	}
	return false, nil
}

func (r *resolver) read(ctx context.Context, part lake.Part, do func(*engine.Session) error) error {
	return r.lake.ReadPart(ctx, part, r.sessionOptions, do)
}

func (r *resolver) ints(ctx context.Context, part lake.Part, selectSQL string) ([]int64, error) {
	return r.lake.Ints(ctx, part, r.sessionOptions, selectSQL)
}

func (r *resolver) texts(ctx context.Context, part lake.Part, selectSQL string) ([]string, error) {
	return r.lake.Texts(ctx, part, r.sessionOptions, selectSQL)
}
