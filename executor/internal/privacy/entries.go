package privacy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

// entry is one of the people whom a request names.
type entry struct {
	// number is their place in the request, from 1. Certificates and errors name them by it.
	number int
	value  string
	// digest identifies a request for this person alone, without telling whom it names.
	digest string
	// leads has, by domain, the values that the entry stands for: the person's keys, or the identifier itself.
	leads map[string][]string
	// hasRows is set if the leads find a row, and erasedBefore if an earlier erasure had this entry too.
	hasRows, erasedBefore bool
}

func (e *entry) addLead(domain, value string) {
	if !slices.Contains(e.leads[domain], value) {
		e.leads[domain] = append(e.leads[domain], value)
	}
}

// isKnown reports whether the lake has, or has had, the person.
func (e *entry) isKnown() bool {
	return e.hasRows || e.erasedBefore
}

// valuesOf returns the values of the people whom a request to erase names.
func valuesOf(r contract.ErasureRequest) ([]string, error) {
	switch {
	case len(r.Values) == 0:
		return []string{r.Value}, nil
	case r.Value != "":
		return nil, fault.Invalidf("give either value or values")
	case len(r.Values) > contract.MaxErasedPeople:
		return nil, fault.Invalidf("the list has %d people, and one erasure takes %d; split it",
			len(r.Values), contract.MaxErasedPeople)
	}
	return r.Values, nil
}

// setEntries takes in the values by which the request names its people.
func (r *resolver) setEntries(values []string) error {
	for i, value := range values {
		fields := []string{r.request.Kind, strings.ToLower(r.request.By), value}
		digest := r.keyring.Digest("request", strings.Join(fields, "\n"))
		r.entries = append(r.entries, &entry{number: i + 1, value: value, digest: digest, leads: map[string][]string{}})
	}
	for _, e := range r.entries {
		if strings.TrimSpace(e.value) == "" {
			return r.refuse(e, "the value is empty; give the person's key, or another identifier with --by")
		}
		if strings.ContainsRune(e.value, 0) {
			return r.refuse(e, "the value has a NUL character; if it comes from a file, save that as UTF-8")
		}
	}
	return nil
}

func (r *resolver) isList() bool {
	return len(r.entries) > 1
}

// refuse returns the error for an entry that cannot be carried out.
func (r *resolver) refuse(e *entry, format string, args ...any) error {
	problem := fmt.Sprintf(format, args...)
	if r.isList() {
		problem = fmt.Sprintf("entry %d of the list: %s", e.number, problem)
	}
	return fault.Invalidf("%s", problem)
}

// requestDigest identifies the request, without telling whom it names.
func (r *resolver) requestDigest() string {
	if !r.isList() {
		return r.entries[0].digest
	}
	var digests []string
	for _, e := range r.entries {
		digests = append(digests, e.digest)
	}
	return r.keyring.Digest("list of requests", strings.Join(digests, "\n"))
}

// noteEarlier marks the entries that earlier erasures have had, and returns those erasures.
func (r *resolver) noteEarlier(all []lake.Erasure) (earlier []lake.Erasure) {
	byDigest := map[string][]*entry{}
	for _, e := range r.entries {
		byDigest[e.digest] = append(byDigest[e.digest], e)
	}
	for _, stored := range all {
		isEarlier := false
		for _, digest := range stored.EntryDigests() {
			for _, e := range byDigest[digest] {
				e.erasedBefore = true
				isEarlier = true
			}
		}
		if isEarlier {
			earlier = append(earlier, stored)
		}
	}
	return earlier
}

// tombstonesOfLeads returns the tombstones that an entry's own values give.
func (r *resolver) tombstonesOfLeads(e *entry) erasure.Tombstones {
	tombstones := erasure.Tombstones{}
	for domain, values := range e.leads {
		tombstones.AddAll(r.finderOf(domain, values...).Tombstones)
	}
	return tombstones
}

// findRowsOfEntries notes for which entries some table has a row.
func (r *resolver) findRowsOfEntries(ctx context.Context) error {
	own := map[*entry]erasure.Tombstones{}
	byTombstone := map[string][]*entry{}
	for _, e := range r.entries {
		if e.hasRows {
			continue
		}
		own[e] = r.tombstonesOfLeads(e)
		for _, digests := range own[e] {
			for _, digest := range digests {
				byTombstone[digest] = append(byTombstone[digest], e)
			}
		}
	}
	for _, part := range r.parts {
		wanted := erasure.Tombstones{}
		for _, e := range r.entries {
			if !e.hasRows {
				wanted.AddAll(own[e])
			}
		}
		for _, handle := range erasure.Handles(part.Relation) {
			if len(wanted[handle.Domain]) == 0 {
				continue
			}
			values, err := r.sessions.texts(ctx, part, fmt.Sprintf("SELECT DISTINCT %s %s WHERE %s AND NOT %s",
				handle.Text, part.From(), r.finderWith(wanted).Has(handle), handle.HasOwner()))
			if err != nil {
				return err
			}
			for _, value := range values {
				for _, e := range byTombstone[r.tombstoneOf(handle.Domain, value)] {
					e.hasRows = true
				}
			}
		}
	}
	return r.findContributionsOf(ctx, own)
}

// addLeads takes in the entries' own values. It leaves out the unknown people of a list, since a tombstone for a
// mistyped key would turn away whoever gets that key later.
func (r *resolver) addLeads() {
	for _, e := range r.entries {
		if r.isList() && !e.isKnown() {
			continue
		}
		for domain, values := range e.leads {
			for _, value := range values {
				r.add(domain, value)
			}
		}
	}
}

// describeList says in a certificate what has become of a list's entries. It returns what the catalog keeps of them.
func (r *resolver) describeList(c *contract.Certificate) (kept []lake.ErasureEntry) {
	if !r.isList() {
		return nil
	}
	c.Entries = len(r.entries)
	for _, e := range r.entries {
		if !e.isKnown() {
			c.NotFound = append(c.NotFound, e.number)
			continue
		}
		if e.erasedBefore {
			c.ErasedBefore = append(c.ErasedBefore, e.number)
		}
		kept = append(kept, lake.ErasureEntry{Number: e.number, Digest: e.digest, Tombstones: r.tombstonesOfLeads(e)})
	}
	return kept
}

// checkSomebodyIsKnown refuses a request that would erase nobody.
func (r *resolver) checkSomebodyIsKnown() error {
	const advice = "which must be as the table has it, or try another identifier with --by"
	switch {
	case slices.ContainsFunc(r.entries, (*entry).isKnown):
		return nil
	case r.isList():
		return fault.New(fault.NotFound, "no table has a row of any of these %d people; check each value, "+advice,
			len(r.entries))
	case strings.Contains(r.entries[0].value, "\n"):
		return fault.New(fault.NotFound, "no table has a row of this person, whose value has several lines; "+
			"give a list of people with --values-from")
	default:
		return fault.New(fault.NotFound, "no table has a row of this person; check the value, "+advice)
	}
}

// withoutOthers returns an earlier erasure's tombstones, without the keys of the people in its list whom this request
// does not name.
func (r *resolver) withoutOthers(earlier lake.Erasure) erasure.Tombstones {
	isNamed := map[string]bool{}
	for _, e := range r.entries {
		isNamed[e.digest] = true
	}
	ofOthers := erasure.Tombstones{}
	for _, person := range earlier.People {
		if !isNamed[person.Digest] {
			ofOthers.AddAll(person.Tombstones)
		}
	}
	rest := earlier.InForce()
	for domain, digests := range ofOthers {
		rest = rest.Without(domain, digests)
	}
	return rest
}
