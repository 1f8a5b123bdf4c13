package worker

import (
	"context"
	"io"
	"reflect"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/engine"
)

// maxScratches is small, since each is a DuckDB of its own, whose memory counts against the worker's.
const maxScratches = 3

// scratches keeps the engines of the latest catalog queries, the last at its end. Clients send dozens of those in a
// row, and setting an engine up takes far longer than answering one.
type scratches []keptScratch

// keptScratch serves only the user for whom it was set up.
type keptScratch struct {
	*engine.Scratch
	setup string
	user  engine.User
}

func (s *scratches) call(ctx context.Context, r request, consume func(io.Reader) error) (a answer, err error) {
	scratch, err := s.take(ctx, r)
	if err != nil {
		return answer{}, err
	}
	if r.Operation == describeScratch {
		a.Bound.Columns, err = scratch.Describe(ctx, r.Job.SQL)
	} else {
		err = scratch.Answer(ctx, r.Job.SQL, r.Job.Columns, consume)
	}
	// Some errors leave DuckDB unusable, and it does not say which.
	if err != nil {
		scratch.discard()
		return answer{}, err
	}
	*s = append(*s, scratch)
	return a, nil
}

// take removes the engine for a request from the list, or makes room and sets one up.
func (s *scratches) take(ctx context.Context, r request) (keptScratch, error) {
	for i, kept := range *s {
		if kept.setup == r.Setup && reflect.DeepEqual(kept.user, r.Job.User) {
			*s = slices.Delete(*s, i, i+1)
			return kept, nil
		}
	}
	if len(*s) == maxScratches {
		(*s)[0].discard()
		*s = slices.Delete(*s, 0, 1)
	}
	scratch, err := engine.NewScratch(ctx, r.Job.User, r.Setup, r.Job.MemoryLimit)
	return keptScratch{Scratch: scratch, setup: r.Setup, user: r.Job.User}, err
}

func (s *scratches) close() {
	for _, kept := range *s {
		kept.discard()
	}
	*s = nil
}

func (k keptScratch) discard() {
	_ = k.Close() // it only frees memory
}
