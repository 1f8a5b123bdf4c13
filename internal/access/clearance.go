package access

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// The statuses of a clearance. One that has expired is stored as approved.
const (
	Requested = "requested"
	Approved  = "approved"
	Revoked   = "revoked"
	Expired   = "expired"
)

// Clearance is a request for a grant, and what became of it.
type Clearance struct {
	policy.Grant
	User      string    `json:"user"`
	Length    string    `json:"for" doc:"How long it lasts once it is approved"`
	Status    string    `json:"status" enum:"requested,approved,revoked,expired"`
	Requested time.Time `json:"requested"`
	RevokedBy string    `json:"revoked_by,omitempty"`
}

// Clearances selects one user's, or for "" everyone's.
func Clearances(user string) catalog.Range {
	r := catalog.Range{Kind: "clearance"}
	if user != "" {
		r.Prefix = fmt.Sprintf("%.4x", sha256.Sum256([]byte(user)))
	}
	return r
}

// ClearanceKey names a clearance's node.
func ClearanceKey(id string) catalog.Key { return catalog.Key{Kind: Clearances("").Kind, ID: id} }

// Now returns the clearance with the status that it has by now.
func (c Clearance) Now() Clearance {
	if c.Status == Approved && !time.Now().Before(c.Expires) {
		c.Status = Expired
	}
	return c
}

// grants is read at each decision, so that a clearance ends in mid-run too.
func (g *Guard) grants(ctx context.Context, user string) (grants []policy.Grant, err error) {
	all, err := catalog.ReadAll[Clearance](ctx, g.Store, Clearances(user))
	for _, c := range all {
		if c.User == user && c.Now().Status == Approved {
			grants = append(grants, c.Grant)
		}
	}
	return grants, err
}

func needsClearance(input policy.Input) bool {
	return !slices.Contains(input.Principal.Clearance, "*") && (input.Step != nil && input.Step.ProtectedSource ||
		slices.ContainsFunc(input.Inputs, func(t policy.Table) bool { return t.Area != catalog.Open || t.Closed }))
}
