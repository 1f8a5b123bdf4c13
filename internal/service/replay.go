package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// Replay reports how past decisions would turn out under the current policy.
type Replay struct {
	Decisions int64      `json:"decisions"`
	Reversed  int64      `json:"reversed"`
	Examples  []Reversal `json:"examples" doc:"The latest of each kind, up to 1,000"`
}

// Reversal groups the past decisions on one action, principal and object that the current policy would reverse.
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
	before := int64(0)
	for {
		entries, err := s.Guard.Trail.List(ctx, before, 1000)
		if err != nil || len(entries) == 0 {
			return r, asConflictIfBroken(err)
		}
		decided := map[string]policy.Decision{}
		for _, e := range entries {
			before = e.Sequence
			if e.Time.Before(since) {
				return r, nil
			}
			r.Decisions++
			if e.Policy == s.Guard.Policy.Digest() {
				continue
			}
			now, known := decided[string(e.Input)]
			if !known {
				if now, err = s.Guard.Policy.Repeat(ctx, e.Input); err != nil {
					return r, err
				}
			}
			decided[string(e.Input)] = now
			allowedNow := len(now.Violations) == 0
			if allowedNow != e.Allowed {
				r.add(places, Reversal{
					Sequence:   e.Sequence,
					Time:       e.Time,
					Principal:  e.Principal,
					Action:     e.Action,
					Object:     e.Object,
					Times:      1,
					AllowedNow: allowedNow,
					Violations: slices.Concat(e.Violations, now.Violations),
				})
			}
		}
	}
}

// add counts a reversed decision. places maps each kind of reversal to its index in r.Examples.
func (r *Replay) add(places map[string]int, found Reversal) {
	kind := fmt.Sprintf("%q %q %q %t", found.Principal, found.Action, found.Object, found.AllowedNow)
	r.Reversed++
	if i, known := places[kind]; known {
		r.Examples[i].Times++
	} else if len(r.Examples) < 1000 {
		places[kind] = len(r.Examples)
		r.Examples = append(r.Examples, found)
	}
}
