package privacy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// LiftTombstones removes the doubtful tombstones of all erasures, or else the tombstones of one name from one erasure.
func (p *Privacy) LiftTombstones(
	ctx context.Context, who policy.Principal, request contract.Lifting,
) (lifted contract.Lifted, err error) {
	input := policy.Input{Action: "erase", Operation: "lift", Principal: who, Reason: request.Reason}
	err = lake.RetryOnConflict(func() (err error) {
		var change catalog.Change
		if lifted, err = p.planLifting(ctx, request, &change); err != nil {
			return p.Guard.Fail(ctx, input, err)
		}
		// The id and the name are recorded only now that they are known not to be somebody's value.
		checked := input
		checked.Operation = "lift " + cmp.Or(request.Name, "doubtful tombstones")
		if request.Entry > 0 {
			checked.Operation += fmt.Sprint(" of entry ", request.Entry)
		}
		if request.Erasure != "" {
			checked.Object = "erasure " + request.Erasure
		}
		return p.Guard.Finish(ctx, checked, change)
	})
	if err != nil {
		return contract.Lifted{}, err
	}
	return lifted, nil
}

// planLifting fills in the change that removes the tombstones, and names the tables to load again.
func (p *Privacy) planLifting(
	ctx context.Context,
	request contract.Lifting,
	change *catalog.Change,
) (contract.Lifted, error) {
	// The directives are read first, because whoever changes an erasure changes them too.
	directives, err := p.Lake.Directives(ctx)
	if err != nil {
		return contract.Lifted{}, err
	}
	all, err := p.Lake.Erasures(ctx)
	if err != nil {
		return contract.Lifted{}, err
	}
	toLift, err := chooseTombstones(all, request)
	if err != nil {
		return contract.Lifted{}, err
	}
	domains := map[string]bool{}
	tombstones := map[string]bool{}
	erasedFrom := map[string]bool{}
	for _, e := range all {
		own := toLift(e)
		if len(own) == 0 {
			continue
		}
		if e.Status == contract.ErasurePending {
			return contract.Lifted{}, fault.New(fault.Conflict,
				"the erasure %s is not finished; run `sluice erase --resume` first", e.ID)
		}
		for domain, digests := range own {
			for _, tombstone := range digests {
				tombstones[tombstone] = true
			}
			domains[domain] = true
			e.Tombstones = e.Tombstones.Without(domain, digests)
		}
		// Rows were also found through a named value, as an order's lines are through its customer.
		for _, t := range e.Tables {
			if request.Name != "" && t.Deleted+t.Redacted > 0 {
				erasedFrom[t.Table] = true
			}
		}
		e.Put(change)
	}
	directives.Liftings++
	directives.Put(change)

	lifted := contract.Lifted{Count: len(tombstones), Tables: []string{}}
	isLifted := func(h erasure.Handle) bool { return domains[h.Domain] }
	err = p.Lake.EachTable(ctx, func(t *lake.Table) error {
		if erasedFrom[t.Name] || slices.ContainsFunc(erasure.Handles(t.Relation), isLifted) {
			lifted.Tables = append(lifted.Tables, t.Name)
		}
		return nil
	})
	return lifted, err
}

// chooseTombstones checks a request, and returns a function that says which tombstones it lifts from an erasure.
func chooseTombstones(all []lake.Erasure, request contract.Lifting) (func(lake.Erasure) erasure.Tombstones, error) {
	if request.Erasure == "" && request.Name == "" && request.Entry == 0 {
		return doubtfulTombstones, nil
	}
	if request.Erasure == "" || request.Name == "" || strings.TrimSpace(request.Reason) == "" {
		return nil, fault.Invalidf("lifting tombstones that are in force lets an erased person's rows back in; " +
			"give the erasure, their name and a reason")
	}
	i := slices.IndexFunc(all, func(e lake.Erasure) bool { return e.ID == request.Erasure })
	if i < 0 {
		return nil, fault.New(fault.NotFound, "there is no such erasure; `sluice erase --list` shows the ids")
	}
	named := all[i]
	if len(named.Tombstones[request.Name]) == 0 {
		names := strings.Join(slices.Sorted(maps.Keys(named.Tombstones)), ", ")
		return nil, fault.New(fault.NotFound, "the erasure has no tombstones of that name; it has: %s", names)
	}
	chosen, people, err := tombstonesOfEntry(named, request)
	if err != nil {
		return nil, err
	}
	// An erasure that repeats a request has a copy of the earlier one's tombstones, which must go too.
	return func(e lake.Erasure) erasure.Tombstones {
		digests := slices.Clone(e.Tombstones[request.Name])
		if e.Digest != named.Digest || request.Entry > 0 {
			digests = slices.DeleteFunc(digests, func(digest string) bool { return !chosen[digest] })
		}
		hasSamePerson := slices.ContainsFunc(e.EntryDigests(), func(digest string) bool { return people[digest] })
		if len(digests) == 0 || !hasSamePerson {
			return nil
		}
		return erasure.Tombstones{request.Name: digests}
	}, nil
}

func doubtfulTombstones(e lake.Erasure) erasure.Tombstones {
	doubtful := erasure.Tombstones{}
	for _, domain := range e.Doubtful {
		doubtful[domain] = e.Tombstones[domain]
	}
	return doubtful
}

// tombstonesOfEntry returns the tombstones that a request names in an erasure, and the digests of its people.
func tombstonesOfEntry(e lake.Erasure, request contract.Lifting) (tombstones, people map[string]bool, err error) {
	digests := e.Tombstones[request.Name]
	hasName := func(person lake.ErasureEntry) bool { return len(person.Tombstones[request.Name]) > 0 }
	at := slices.IndexFunc(e.People, func(person lake.ErasureEntry) bool { return person.Number == request.Entry })
	switch isByEntry := slices.ContainsFunc(e.People, hasName); {
	case isByEntry && request.Entry == 0:
		return nil, nil, fault.Invalidf("the erasure is of a list; say whose tombstones to lift with --entry")
	case !isByEntry && request.Entry > 0:
		return nil, nil, fault.Invalidf(
			"these tombstones are not kept by entry; without --entry, all of them are lifted",
		)
	case isByEntry && (at < 0 || !hasName(e.People[at])):
		return nil, nil, fault.New(fault.NotFound, "entry %d of the list has no tombstones of that name", request.Entry)
	case isByEntry:
		digests = e.People[at].Tombstones[request.Name]
	}
	return setOf(digests), setOf(e.EntryDigests()), nil
}

func setOf(texts []string) map[string]bool {
	set := map[string]bool{}
	for _, text := range texts {
		set[text] = true
	}
	return set
}
