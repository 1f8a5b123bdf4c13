package privacy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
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
	lake *lake.Lake
	// request says how the entries name their people. Its own value is not used.
	request contract.Subject
	entries []*entry
	// resumesList is set if an interrupted erasure of a list is taken up, whose entries are no longer known.
	resumesList bool
	keyring     *seal.Keyring
	// sessions have the key with which tombstones are made of values. Whoever asks the resolver must close them.
	sessions *sessions

	// tables has every table with anybody's values, and parts all their files, those of old versions included.
	tables  []*lake.Table
	parts   []lake.Part
	sources erasure.Sources
	// pseudonyms lists, for each domain of handles, the pseudonym domains that its values have passed through.
	pseudonyms map[string][]string
	// zeroFractions lists, for each such domain, how the types of its columns end a whole number.
	zeroFractions map[string][]string
	// mixedKeys has the ids of columns to which both a former key and the present one were appended.
	mixedKeys map[string]bool

	// found has the person's tombstones. values has the same values in clear, by domain, and is never stored.
	found  erasure.Tombstones
	values map[string][]string
	// taken has the tombstones of those values.
	taken map[string]bool
	// valueOf maps each tombstone that the resolver has made to the value that it was made from.
	valueOf map[string]string
	// contested has the domains in which the person has a value that may be somebody else's too, and so is not used.
	contested map[string]bool
	// alreadyErased has the domains whose rows an earlier erasure of the person has removed.
	alreadyErased map[string]bool
}

// keyDomain returns the domain of the keys of a kind of people.
func keyDomain(kind string) string {
	return "subject " + kind
}

// resolverOf checks a request, and returns the resolver for the people whom its values name.
func (p *Privacy) resolverOf(ctx context.Context, request contract.Subject, values []string) (*resolver, error) {
	r, err := p.newResolver(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := r.setEntries(values); err != nil {
		return nil, err
	}
	kinds, err := r.kindsInBatches(ctx)
	if err != nil {
		return nil, err
	}
	return r, r.checkRequest(p.Definition, kinds)
}

func (p *Privacy) newResolver(ctx context.Context, request contract.Subject) (_ *resolver, err error) {
	r := &resolver{
		lake:          p.Lake,
		request:       request,
		pseudonyms:    map[string][]string{},
		zeroFractions: map[string][]string{},
		found:         erasure.Tombstones{},
		values:        map[string][]string{},
		taken:         map[string]bool{},
		valueOf:       map[string]string{},
		sessions:      &sessions{lake: p.Lake},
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
			r.noteZeroFraction(handle)
		}
	}
	if r.keyring, err = p.Lake.Keys.Keyring(ctx); err != nil {
		return nil, err
	}
	return r, p.Lake.Keys.AddErasureKey(ctx, &r.sessions.options)
}

// checkRequest refuses a kind of people that no table and no source has, and that is not among the given ones.
func (r *resolver) checkRequest(project *definition.Project, kinds []string) error {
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
	case needsKind && !slices.Contains(kinds, request.Kind):
		return fault.Invalidf("no column has the subject %q; the lake has: %s%s",
			request.Kind, cmp.Or(strings.Join(kinds, ", "), "none"), suggest.Hint(request.Kind, kinds))
	case request.By == "" && strings.HasPrefix(request.Kind, definition.RowPersonPrefix):
		return fault.Invalidf("these people have no key; name one of their identifiers with --by")
	}
	return nil
}

// findValues finds the person's key, and all that leads on from it.
func (r *resolver) findValues(ctx context.Context) error {
	if r.request.By == "" {
		for _, e := range r.entries {
			e.addLead(keyDomain(r.request.Kind), e.value)
		}
	} else if err := r.findKeysByIdentifier(ctx); err != nil {
		return err
	}
	if err := r.findRowsOfEntries(ctx); err != nil {
		return err
	}
	r.addLeads()
	// Until all their keys are known, some of the person's own rows look like other people's. So identifiers come last.
	if err := r.followKeys(ctx); err != nil {
		return err
	}
	if r.request.By != "" {
		if err := r.followGivenIdentifier(ctx); err != nil {
			return err
		}
		if err := r.findRowsOfEntries(ctx); err != nil {
			return err
		}
		r.addLeads()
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
	tombstone := r.tombstoneOf(domain, value)
	if r.taken[tombstone] {
		return
	}
	r.taken[tombstone] = true
	r.values[domain] = append(r.values[domain], value)
	r.addWithPseudonyms(r.found, domain, value, maxPseudonymDepth)
}

func (r *resolver) tombstoneOf(domain, value string) string {
	return erasure.Digest(r.sessions.options.PseudonymKeys[erasure.KeyDomain], domain+"\n"+value)
}

// finder finds the rows of the person, as far as they are known by now.
func (r *resolver) finder() erasure.Finder {
	return r.finderWith(r.found)
}

func (r *resolver) finderWith(tombstones erasure.Tombstones) erasure.Finder {
	return erasure.Finder{Tombstones: tombstones, Values: r.valueOf}
}

// finderOf finds the rows with some values, without taking those in.
func (r *resolver) finderOf(domain string, values ...string) erasure.Finder {
	tombstones := erasure.Tombstones{}
	for _, value := range values {
		r.addWithPseudonyms(tombstones, domain, value, maxPseudonymDepth)
	}
	return r.finderWith(tombstones)
}

// addWithPseudonyms adds a value's tombstone, and those of what pseudonymizing it up to depth times makes of it.
func (r *resolver) addWithPseudonyms(tombstones erasure.Tombstones, domain, value string, depth int) {
	tombstone := r.tombstoneOf(domain, value)
	tombstones[domain] = append(tombstones[domain], tombstone)
	r.valueOf[tombstone] = value
	if depth == 0 {
		return
	}
	for _, pseudonymDomain := range r.pseudonyms[domain] {
		for _, text := range r.spellings(domain, value) {
			pseudonym := lineage.HashKeyOf(text)
			if pseudonymDomain != lineage.HashDomain {
				pseudonym = erasure.Digest(r.keyring.PseudonymKey(pseudonymDomain), text)
			}
			r.addWithPseudonyms(tombstones, domain, pseudonym, depth-1)
		}
	}
}

// noteZeroFraction goes by the source's column too, since a pseudonym's type says nothing of its value's.
func (r *resolver) noteZeroFraction(handle erasure.Handle) {
	inSource, _ := r.sources.Origin(handle.Column)
	for _, c := range []catalog.Column{handle.Column, inSource} {
		known := r.zeroFractions[handle.Domain]
		if fraction := erasure.ZeroFraction(c); fraction != "" && !slices.Contains(known, fraction) {
			r.zeroFractions[handle.Domain] = append(known, fraction)
		}
	}
}

// spellings returns the texts that a value may have had when it was pseudonymized.
func (r *resolver) spellings(domain, value string) []string {
	texts := []string{value}
	if isWholeNumber := strings.Trim(value, "-0123456789") == ""; isWholeNumber {
		for _, fraction := range r.zeroFractions[domain] {
			texts = append(texts, value+fraction)
		}
	}
	return texts
}

// addInterrupted takes in what an interrupted erasure of the person has found. The rows that told it may be gone.
func (r *resolver) addInterrupted(interrupted lake.Erasure) {
	r.found.AddAll(interrupted.InForce())
	r.resumesList = r.resumesList || interrupted.Entries > 0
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
	r.found.AddAll(r.withoutOthers(finished).Barring())
	for _, t := range r.tables {
		if r.found, _, err = r.lake.WithoutReassigned(ctx, r.found, t.Relation); err != nil {
			return err
		}
	}
	return nil
}
