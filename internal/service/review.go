package service

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// Reviewer shows what the policy does, and would do. Each method asks the gate itself.
type Reviewer interface {
	Explain(ctx context.Context, who policy.Principal, step string) (Explanation, error)
	// Diff compares the project at two git revisions; the second may be "" for its files as they are.
	Diff(ctx context.Context, who policy.Principal, from, to string) (Diff, error)
	TestPolicy(ctx context.Context) ([]policy.TestResult, error)
}

// Explanation is the gate's decision on a step, with all that it rests on.
type Explanation struct {
	Step       string              `json:"step"`
	Status     string              `json:"status" enum:"ok,denied,failed,blocked"`
	Error      string              `json:"error,omitempty"`
	Violations []catalog.Violation `json:"violations"`
	Waived     []catalog.Violation `json:"waived"`
	Input      json.RawMessage     `json:"input,omitempty" doc:"What the gate was given"`
	Output     []catalog.Column    `json:"output" doc:"The table's columns, once written"`
}

// Diff is who and what gains or loses between two revisions.
type Diff struct {
	From     string       `json:"from"`
	To       string       `json:"to"`
	Changes  []Difference `json:"changes"`
	Unjudged []string     `json:"unjudged" doc:"Steps that cannot be planned, with the reason"`
}

// Difference is one change. A gain allows or shows more than before.
type Difference struct {
	Kind   string `json:"kind" enum:"step,reader,column,permission"`
	Effect string `json:"effect" enum:"gain,loss"`
	Object string `json:"object"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Replay is how past decisions would go today.
type Replay struct {
	Decisions int64      `json:"decisions"`
	Reversed  int64      `json:"reversed"`
	Examples  []Reversal `json:"examples" doc:"The latest of each kind, up to 1,000"`
}

// Reversal is past decisions on one action, principal and object that would now go the other way.
type Reversal struct {
	Sequence   int64               `json:"sequence"`
	Time       time.Time           `json:"time"`
	Principal  string              `json:"principal"`
	Action     string              `json:"action"`
	Object     string              `json:"object,omitempty"`
	Times      int64               `json:"times"`
	AllowedNow bool                `json:"allowed_now"`
	Violations []catalog.Violation `json:"violations" doc:"Today's if it is denied now, and otherwise those of the past"`
}

// Replay judges the inputs of the decisions since a time under today's rules and settings.
func (s *Service) Replay(ctx context.Context, who policy.Principal, since time.Time) (Replay, error) {
	r := Replay{Examples: []Reversal{}}
	if err := s.Guard.Permit(ctx, who, readAudit, ""); err != nil {
		return r, err
	}
	places := map[string]int{}
	for before := int64(0); ; {
		entries, err := s.Guard.Trail.List(ctx, before, 1000)
		if err != nil || len(entries) == 0 {
			return r, err
		}
		decided := map[string]policy.Decision{}
		for _, e := range entries {
			if before = e.Sequence; e.Time.Before(since) {
				return r, nil
			}
			if r.Decisions++; e.Policy == s.Guard.Gate.Digest() {
				continue
			}
			now, known := decided[string(e.Input)]
			if !known {
				if now, err = s.Guard.Gate.Repeat(ctx, e.Input); err != nil {
					return r, err
				}
			}
			if decided[string(e.Input)] = now; e.Allowed != (len(now.Violations) == 0) {
				r.add(
					places,
					Reversal{
						e.Sequence,
						e.Time,
						e.Principal,
						e.Action,
						e.Object,
						1,
						!e.Allowed,
						slices.Concat(e.Violations, now.Violations),
					},
				)
			}
		}
	}
}

func (r *Replay) add(places map[string]int, found Reversal) {
	kind := fmt.Sprintf("%q %q %q %t", found.Principal, found.Action, found.Object, found.AllowedNow)
	r.Reversed++
	if i, known := places[kind]; known {
		r.Examples[i].Times++
	} else if len(r.Examples) < 1000 {
		places[kind], r.Examples = len(r.Examples), append(r.Examples, found)
	}
}
