package privacy

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/executor/internal/personal/measure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// maxHeldWhileWriting is the size up to which a part stays unsealed in memory while its files are written anew.
const maxHeldWhileWriting = 32 << 20

// tablePurge is one attempt at taking the person out of every version of a table.
type tablePurge struct {
	person  *resolver
	rewrite *lake.Rewrite
	onErase definition.OnErase
	dryRun  bool
	// input is what the gate is to judge. For a release, it gets the measurement of what is left.
	input  *policy.Input
	result contract.ErasedTable
}

// purgeTable takes the person out of every version of a table, as far as they can be found in it.
func (e *eraser) purgeTable(ctx context.Context, name string) error {
	var purge *tablePurge
	err := e.lake.Rewrite(ctx, e.gate, name, func(r *lake.Rewrite) (*policy.Input, error) {
		purge = &tablePurge{
			person:  e.person,
			rewrite: r,
			onErase: e.privacy.onErase(r.Previous),
			dryRun:  e.dryRun,
			input:   e.tableInput(),
			result:  *e.resultFor(name),
		}
		// Retained rows are still there, so a resumed erasure counts them again.
		purge.result.Retained = 0
		purge.result.Current.Retained = 0
		purge.result.Old.Retained = 0
		parts, err := e.lake.Parts(ctx, e.person.withTodaysKeys(r.Versions)...)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			if err := purge.purgePart(ctx, part); err != nil {
				return nil, err
			}
		}
		if r.FilesRemoved() == 0 {
			return nil, nil
		}
		r.Next.Memory.Stamp = e.certificate.ID
		purge.result.FilesDeleted += r.FilesRemoved()
		r.Change.PutJSON(e.resultKey(name), purge.result)
		return purge.input, nil
	})
	if err != nil {
		return err
	}
	*e.resultFor(name) = purge.result
	return nil
}

func (p *tablePurge) purgePart(ctx context.Context, part lake.Part) error {
	// Without its subjects, a release's groups cannot be counted again. Its rows are then only redacted here, and it is
	// left to the release's step to make it smaller.
	isCountableRelease := part.Release != nil && part.Release.Subject != ""
	action := p.onErase.Action
	wholeRows := action == definition.Retain || isCountableRelease || action == definition.Delete && !part.Anonymized
	screen := p.person.finder().Screen(part.Relation, wholeRows)
	if screen == nil {
		return nil
	}
	session, err := p.person.sessions.on(ctx, part)
	if err != nil {
		return err
	}
	isTheirs := screen.Deleted + " OR " + screen.Redacted
	files, counts, err := part.CountByFile(ctx, session, screen.Flagged(part.From()), isTheirs, screen.Counts()...)
	if err != nil || len(files) == 0 {
		return err
	}
	deleted, redacted := counts[0], counts[1]
	if action == definition.Retain {
		p.result.Reason = p.onErase.Reason
		p.result.Add(contract.ErasedRows{Retained: deleted + redacted}, part.Current)
		return nil
	}
	p.result.Add(contract.ErasedRows{Deleted: deleted, Redacted: redacted}, part.Current)
	// A dry run goes on only to count the rows of other people that a release would withhold.
	if p.dryRun && !isCountableRelease {
		return nil
	}
	if part.Bytes() > maxHeldWhileWriting {
		p.person.sessions.close()
	}
	options := p.person.sessions.options
	if !part.Anonymized && !isCountableRelease {
		remaining := screen.ApplyKeeping(part.From(), engine.FileNumber)
		return p.rewrite.ReplaceEach(ctx, part.With(files...), options, remaining)
	}
	if !part.Anonymized {
		part = part.With(files...)
	}
	for _, whole := range part.ByFile() {
		err := p.person.lake.ReadPart(ctx, whole, options, func(session *engine.Session) error {
			return p.purgeRelease(ctx, session, whole, screen, isCountableRelease)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// purgeRelease writes the files of a release anew, as one.
func (p *tablePurge) purgeRelease(
	ctx context.Context, session *engine.Session, part lake.Part, screen *erasure.Screen, isCountable bool,
) (err error) {
	remaining := screen.Apply(part.From())
	if isCountable {
		if remaining, err = p.releaseAgain(ctx, session, remaining); err != nil {
			return err
		}
		p.result.Add(contract.ErasedRows{Withheld: p.input.Measured.WithheldRows}, part.Current)
	}
	if p.dryRun {
		return nil
	}
	return p.rewrite.ReplaceFiles(ctx, session, part, remaining)
}

// releaseAgain withholds the groups that have become too small, measures the rest for the gate, and returns its SELECT.
func (p *tablePurge) releaseAgain(ctx context.Context, session *engine.Session, selectSQL string) (string, error) {
	table := p.rewrite.Next
	again := anonymize.Again(table.Relation, *table.Release)
	if _, err := again.Stage(ctx, session, selectSQL); err != nil {
		return "", err
	}
	measured, err := measure.Of(ctx, session, again.ToMeasure())
	if err != nil {
		return "", err
	}
	p.input.Anonymize = again.Policy()
	p.input.Measured = measured
	table.Release = anonymize.ReportAgain(*table.Release, measured)
	return again.Select(), nil
}

// purgeBuffers takes the person's messages out of those that still wait to be loaded.
func (e *eraser) purgeBuffers(ctx context.Context) error {
	key, err := e.lake.Keys.ErasureKey(ctx)
	if err != nil {
		return err
	}
	commit := func(change catalog.Change) error { return e.privacy.Guard.Commit(ctx, e.policyInput(), change) }
	for _, source := range e.privacy.Definition.Sources {
		// Under another action than delete, it is the load that redacts or retains the messages.
		deletes := cmp.Or(source.OnErase.Action, definition.Delete) == definition.Delete
		if source.Stream == nil || !source.Stream.HTTP || !deletes {
			continue
		}
		fields := catalog.Relation{Name: lake.SourceID(source.Name), Columns: classes.MessageFields(source, nil)}
		classes.Label(fields.Columns, source, nil, true)
		classes.AssumePerson(fields.Columns)
		for _, handle := range erasure.Handles(fields) {
			if !erasure.IsKey(handle.Column) || handle.Mentioned {
				continue
			}
			isTheirs := messageMatcher(source, handle, key, e.person.found[handle.Domain])
			if err := e.lake.Buffer(source.Name).Remove(ctx, isTheirs, commit); err != nil {
				return err
			}
		}
	}
	return nil
}

// messageMatcher returns a test for whether a message has one of some tombstones in a handle's field. A message that
// names the owner of that key is left to the owner's own handle.
func messageMatcher(
	source *definition.Source,
	handle erasure.Handle,
	key []byte,
	tombstones []string,
) func([]byte) bool {
	reading := stream.Reading{Describing: source.Stream.Describing}
	valueIn := reading.FieldIn(handle.Name)
	sorted := slices.Sorted(slices.Values(tombstones))
	return func(message []byte) bool {
		if _, found := slices.BinarySearch(sorted, erasure.Digest(key, handle.Domain+"\n"+valueIn(message))); !found {
			return false
		}
		isNamed := func(owner catalog.Column) bool { return reading.FieldIn(owner.Name)(message) != "" }
		return !slices.ContainsFunc(handle.Owners, isNamed)
	}
}
