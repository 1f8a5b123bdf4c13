package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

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
