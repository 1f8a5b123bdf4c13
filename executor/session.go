package executor

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
)

// sessionOptions says what the engine sees of a step: its inputs, and some more.
func (r *run) sessionOptions(ctx context.Context, p *plan, more []engine.Input) (o engine.Options, err error) {
	delete(p.statement.Conditions, p.To)
	located, err := r.engineInputs(ctx, p.inputs, p.statement)
	if err != nil {
		return o, err
	}
	// An appended release is measured against the rows that are there already.
	if p.releases() && p.appends() && !slices.Contains(p.statement.spellings, p.To) {
		earlier, err := r.filesAs(ctx, p.previous.Dataset)
		if err != nil {
			return o, err
		}
		located = append(located, earlier)
	}
	o = engine.Options{
		Inputs: append(located, more...), Protected: p.readsProtected() || p.Area == catalog.Protected,
		TempDir: os.TempDir(), PseudonymKeys: map[string][]byte{},
	}
	if p.anonymize != nil || p.load != nil && (p.Mode == "merge" || len(p.settings.PartitionBy) > 0) {
		o.TempDir = "" // its rows are kept before they are scanned
	}
	if r.Progress != nil {
		o.Progress = func(fraction float64) { r.Progress(p.Name, fraction) }
	}
	if p.load != nil {
		o.Attach = p.load.reading.Attach
		for _, f := range p.load.files {
			o.Files = append(o.Files, f.Path)
		}
	}
	if err := r.screenStep(ctx, p, &o); err != nil {
		return o, err
	}
	if p.intake != nil {
		o.Feed = &p.intake.feed
	}
	// A stream's step and an appended release read more than the analysis knows.
	if p.SQL != "" && !p.Streamed && (!p.releases() || !p.appends()) {
		spareBlobs(o.Inputs, p.analysis)
	}
	if p.anonymize != nil {
		for _, domain := range p.anonymize.Domains() {
			keys, err := r.keyring(ctx)
			if err != nil {
				return o, err
			}
			o.PseudonymKeys[domain] = keys.PseudonymKey(domain)
		}
	}
	return o, nil
}

// openSession starts the embedded engine for a step.
func (r *run) openSession(
	ctx context.Context,
	p *plan,
	more []engine.Input,
	observer engine.Observer,
) (*engine.Session, error) {
	o, err := r.sessionOptions(ctx, p, more)
	if o.Observer, o.MemoryLimit = observer, r.definition.Memory; err == nil && o.MemoryLimit == 0 {
		o.MemoryLimit, err = r.planner.Memory(ctx)
	}
	if err != nil {
		return nil, err
	}
	if p.Command != nil {
		result, err := r.runCommand(ctx, p, o)
		if err != nil {
			return nil, err
		}
		o.Inputs = append(slices.DeleteFunc(o.Inputs, func(input engine.Input) bool {
			return input.Table != p.To && !strings.HasPrefix(input.Table, oldRows)
		}), result)
	}
	if p.messages != nil {
		return p.messages.open(ctx, o)
	}
	return engine.Open(ctx, o)
}
