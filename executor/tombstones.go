package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// tombstoneSet holds the tombstones that are in force. It is never changed in place.
type tombstoneSet struct {
	erasures []storedErasure
	// doubtful holds the ids of the erasures that have doubtful tombstones as well.
	doubtful []string
	// changes is how many erasures and liftings it has seen.
	changes int
}

// bar is some tombstones, with the labels under which they find the rows of a relation.
type bar struct {
	erasure.Tombstones
	relation catalog.Relation
	// byFormerKey is set if those have another key than the relation's own.
	byFormerKey bool
}

// barsOf returns what some erasures hold against a relation, leaving out those that can match none of its rows.
//
// Once no column that was the subject's key is declared so any more, the people are numbered anew or called something
// else. An erasure from before then goes by the columns that it knew, since its numbers may be other people's now.
func (p *Project) barsOf(erasures []storedErasure, r catalog.Relation) []bar {
	declared := map[string]string{}
	for _, source := range p.definition.Sources {
		for _, c := range source.Columns {
			declared[strings.ToLower(catalog.ColumnID(sourceID(source), c.Name))] = c.Subject
		}
	}
	byLabels := map[string]bar{}
	for _, e := range erasures {
		b, id := bar{Tombstones: erasure.Tombstones{}, relation: r}, ""
		if !slices.ContainsFunc(e.KeyColumns, func(column string) bool { return declared[column] == e.Subject }) {
			b.relation, b.byFormerKey = erasure.WithFormerKeys(r, e.Subject, e.KeyColumns)
		}
		if b.byFormerKey {
			id = fmt.Sprint(e.Subject, e.KeyColumns)
		}
		if _, begun := byLabels[id]; !begun {
			byLabels[id] = b
		}
		byLabels[id].AddAll(e.sound())
	}
	var bars []bar
	for _, id := range slices.Sorted(maps.Keys(byLabels)) {
		if b := byLabels[id]; len(b.Matches(b.relation)) > 0 {
			bars = append(bars, b)
		}
	}
	return bars
}

// tombstones returns those of all erasures so far.
func (p *Project) tombstones(ctx context.Context, d directives) (tombstoneSet, error) {
	p.erasedLock.Lock()
	defer p.erasedLock.Unlock()
	changes := d.Erasures + d.Liftings
	if p.erased.changes >= changes {
		return p.erased, nil
	}
	all, err := p.readErasures(ctx)
	if err != nil {
		return tombstoneSet{}, err
	}
	set := tombstoneSet{erasures: all, changes: changes}
	for i, e := range all {
		all[i].Tables, all[i].Unreached = nil, nil // they are not needed, and may be many
		if len(e.doubtful) > 0 {
			set.doubtful = append(set.doubtful, e.ID)
		}
	}
	p.erased = set
	return set, nil
}

// readErasures returns all erasures, the oldest first.
func (p *Project) readErasures(ctx context.Context) ([]storedErasure, error) {
	all, err := catalog.ReadAll[storedErasure](ctx, p.store, catalog.Range{Kind: kindErasure})
	if err != nil {
		return nil, err
	}
	return all, p.findDoubtful(ctx, all)
}

// findDoubtful notes the tombstones that the first release laid for values which arise without a key, such as the
// category of a product that the person had bought. They find other people's rows, and so are not in force.
func (p *Project) findDoubtful(ctx context.Context, erasures []storedErasure) error {
	homes := map[string]catalog.Relation{}
	for i, e := range erasures {
		for _, domain := range slices.Sorted(maps.Keys(e.Tombstones)) {
			name, column := splitColumnID(erasure.ValueOrigin(domain))
			if e.Proven || name == "" {
				continue
			}
			if _, read := homes[name]; !read {
				found, err := p.readTables(ctx, name)
				if err != nil {
					return err
				}
				homes[name] = found[0].Relation
			}
			if lacksKey(homes[name], column) {
				erasures[i].doubtful = append(erasures[i].doubtful, domain)
			}
		}
	}
	return nil
}

// sound returns an erasure's tombstones without the doubtful ones.
func (e storedErasure) sound() erasure.Tombstones {
	sound := maps.Clone(e.Tombstones)
	for _, domain := range e.doubtful {
		delete(sound, domain)
	}
	return sound
}

// certificate returns the erasure as people see it, with a summary of its tombstones.
func (e storedErasure) certificate() contract.Certificate {
	c := e.Certificate
	for _, domain := range slices.Sorted(maps.Keys(e.Tombstones)) {
		distinct := slices.Compact(slices.Sorted(slices.Values(e.Tombstones[domain])))
		c.Kept = append(
			c.Kept,
			contract.Tombstones{Name: domain, Count: len(distinct), Doubtful: slices.Contains(e.doubtful, domain)},
		)
	}
	return c
}

// noteDoubtfulTombstones tells of rows that may be missing. A failure to find out shows in the steps that need the tombstones.
func (r *run) noteDoubtfulTombstones(ctx context.Context) {
	d, err := r.readDirectives(ctx)
	if err != nil {
		return
	}
	if erased, _ := r.tombstones(ctx, d); len(erased.doubtful) > 0 {
		r.report.Notes = append(r.report.Notes, fmt.Sprintf(
			"the erasure %s went by values that were not the person's alone, and may have deleted other rows; "+
				"`sluice erase lift` removes those tombstones, and names the tables to load again", strings.Join(erased.doubtful, ", ")))
	}
}

// LiftTombstones removes the doubtful tombstones of all erasures, or those of one name from one erasure.
func (l lakeView) LiftTombstones(
	ctx context.Context,
	who policy.Principal,
	r contract.Lifting,
) (contract.Lifted, error) {
	input := policy.Input{Action: "erase", Operation: "lift", Principal: who, Reason: r.Reason}
	for {
		lifted, change, err := l.planLifting(ctx, r)
		if err != nil {
			return contract.Lifted{}, l.guard.Fail(ctx, input, err)
		}
		// The id and the name are recorded only now that they are known not to be somebody's value.
		approved := input
		approved.Operation = "lift " + cmp.Or(r.Name, "doubtful tombstones")
		if r.Erasure != "" {
			approved.Object = "erasure " + r.Erasure
		}
		err = l.guard.Finish(ctx, approved, change)
		if err == nil {
			return lifted, nil
		}
		if !errors.Is(err, catalog.ErrConflict) {
			return contract.Lifted{}, err
		}
	}
}

func (p *Project) planLifting(
	ctx context.Context,
	r contract.Lifting,
) (lifted contract.Lifted, change catalog.Change, err error) {
	// Read first: whoever changes an erasure changes the directives with it.
	d, err := p.readDirectives(ctx)
	if err != nil {
		return lifted, change, err
	}
	all, err := p.readErasures(ctx)
	if err != nil {
		return lifted, change, err
	}
	domainsOf, err := toLift(all, r)
	if err != nil {
		return lifted, change, err
	}
	domains, digests, erasedFrom := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, e := range all {
		if len(domainsOf(e)) == 0 {
			continue
		}
		if e.Status == contract.ErasurePending {
			return lifted, change, fault.New(
				fault.Conflict,
				"the erasure %s is not finished; run `sluice erase --resume` first",
				e.ID,
			)
		}
		for _, domain := range domainsOf(e) {
			for _, digest := range e.Tombstones[domain] {
				digests[digest] = true
			}
			domains[domain] = true
			delete(e.Tombstones, domain)
		}
		if r.Name != "" {
			// Rows were also found through these values, as an order's lines are through its customer.
			for _, t := range e.Tables {
				erasedFrom[t.Table] = erasedFrom[t.Table] || t.Deleted+t.Redacted > 0
			}
		}
		change.PutJSON(erasureKey(e.ID), e)
	}
	d.Liftings++
	d.put(&change)
	lifted = contract.Lifted{Count: len(digests), Tables: []string{}}
	err = p.eachTable(ctx, func(t *table) error {
		isLifted := func(h erasure.Handle) bool { return domains[h.Domain] }
		if erasedFrom[t.Name] || slices.ContainsFunc(erasure.Handles(t.Relation), isLifted) {
			lifted.Tables = append(lifted.Tables, t.Name)
		}
		return nil
	})
	return lifted, change, err
}

// toLift checks a request, and returns a function that says which domains it takes from an erasure.
func toLift(all []storedErasure, r contract.Lifting) (func(storedErasure) []string, error) {
	if r.Erasure == "" && r.Name == "" {
		return func(e storedErasure) []string { return e.doubtful }, nil
	}
	if r.Erasure == "" || r.Name == "" || strings.TrimSpace(r.Reason) == "" {
		return nil, fault.Invalidf(
			"lifting tombstones that are in force lets an erased person's rows back in; give the erasure, their name and a reason",
		)
	}
	i := slices.IndexFunc(all, func(e storedErasure) bool { return e.ID == r.Erasure })
	if i < 0 {
		return nil, fault.New(fault.NotFound, "there is no such erasure; `sluice erase --list` shows the ids")
	}
	if len(all[i].Tombstones[r.Name]) == 0 {
		names := strings.Join(slices.Sorted(maps.Keys(all[i].Tombstones)), ", ")
		return nil, fault.New(fault.NotFound, "the erasure has no tombstones of that name; it has: %s", names)
	}
	// An erasure that repeats a request has a copy of the earlier one's tombstones.
	return func(e storedErasure) []string {
		if e.Digest == all[i].Digest && len(e.Tombstones[r.Name]) > 0 {
			return []string{r.Name}
		}
		return nil
	}, nil
}
