package service

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const (
	readAudit = "read_audit"
	// maxScanned bounds the entries that one filtered page looks at. Its cursor goes on from there.
	maxScanned = 10_000
)

// AuditFilter selects entries of the audit trail. An empty field selects all.
type AuditFilter struct {
	Principal string `query:"principal"`
	Action    string `query:"action"`
	Object    string `query:"object" doc:"Any part of the object"`
	Run       string `query:"run"`
	Denied    bool   `query:"denied" doc:"Only denials"`
	Attempted bool   `query:"attempted" doc:"Without the verdicts of validations, and the answers to questions"`
	Before    int64  `query:"before" minimum:"0" doc:"Only entries before this sequence number"`
}

func (f AuditFilter) passes(e catalog.AuditEntry) bool {
	return cmp.Or(f.Principal, e.Principal) == e.Principal && cmp.Or(f.Action, e.Action) == e.Action &&
		cmp.Or(f.Run, e.Run) == e.Run &&
		strings.Contains(e.Object, f.Object) &&
		(!f.Denied || !e.Allowed) &&
		(!f.Attempted || e.Outcome != "checked" && e.Outcome != "asked")
}

// Audit lists decisions, the newest first.
func (s *Service) Audit(
	ctx context.Context,
	who policy.Principal,
	f AuditFilter,
	p contract.Paging,
) (page contract.Page[catalog.AuditEntry], err error) {
	if err := s.Guard.Permit(ctx, who, readAudit, ""); err != nil {
		return page, err
	}
	if after, err := p.After(); err != nil {
		return page, err
	} else if after != "" {
		if f.Before, err = strconv.ParseInt(after, 10, 64); err != nil {
			return page, contract.ErrCursor
		}
	}
	page.Items = []catalog.AuditEntry{}
	for scanned := 0; scanned < maxScanned && len(page.Items) < p.Limit; {
		entries, err := s.Guard.Trail.List(ctx, f.Before, max(p.Limit, min(scanned, 1000)))
		if err != nil || len(entries) == 0 {
			return page, err
		}
		for _, e := range entries {
			if scanned, f.Before = scanned+1, e.Sequence; f.passes(e) {
				page.Items = append(page.Items, e)
			}
			if len(page.Items) == p.Limit {
				break
			}
		}
	}
	if f.Before > 1 {
		page.NextCursor = contract.Cursor(strconv.FormatInt(f.Before, 10))
	}
	return page, nil
}

// Verified is the end of an intact audit trail.
type Verified struct {
	Entries int64  `json:"entries"`
	Head    string `json:"head"`
}

// VerifyAudit checks every link of the audit trail.
func (s *Service) VerifyAudit(ctx context.Context, who policy.Principal, heads ...string) (Verified, error) {
	if err := s.Guard.Permit(ctx, who, readAudit, ""); err != nil {
		return Verified{}, err
	}
	last, err := s.Guard.Trail.Verify(ctx, heads...)
	if _, broken := errors.AsType[audit.BrokenError](err); broken {
		err = fault.New(fault.Conflict, "%w", err)
	}
	return Verified{last.Sequence, last.Hash}, err
}

// Question asks what the gate would say.
type Question struct {
	Action string   `json:"action" minLength:"1" maxLength:"100" doc:"Such as query or write_metadata. For a step, use validation"`
	Tables []string `json:"tables,omitempty" maxItems:"100" doc:"The tables that a query reads, or the one that another action is about"`
	User   string   `json:"user,omitempty" doc:"Another user than the caller, which needs the right to read the audit trail"`
}

// Answer is a decision with its reasons.
type Answer struct {
	Allowed    bool                `json:"allowed"`
	Violations []catalog.Violation `json:"violations"`
	Policy     string              `json:"policy" doc:"The digest of the rules"`
}

// Ask has the gate decide, and does nothing. The trail shows the decision with the outcome "asked".
func (s *Service) Ask(ctx context.Context, who policy.Principal, q Question) (Answer, error) {
	action, input := readMetadata, policy.Input{Action: q.Action, Principal: who}
	if q.User != "" && q.User != who.Name {
		action = readAudit
	}
	err := s.Guard.Permit(ctx, who, action, "")
	if err == nil && action == readAudit {
		input.Principal, err = s.Users.User(q.User)
	}
	if err == nil && (q.Action == "write" || q.Action != "query" && len(q.Tables) > 1) {
		err = fault.Invalidf(
			"a write is judged with its step, and only a query is about several tables; send the step to /validate, or name one table",
		)
	}
	for i := 0; i < len(q.Tables) && err == nil; i++ {
		var d catalog.Dataset
		if d, _, err = s.resolve(ctx, contract.Ref{Name: q.Tables[i]}); err == nil && q.Action != "query" {
			input, err = s.owned(ctx, input.Principal, q.Action, d.Name)
		} else {
			input.Inputs = append(input.Inputs, s.Guard.Input(d))
		}
	}
	if err != nil {
		return Answer{}, err
	}
	entry, err := s.Guard.Judge(ctx, input)
	if err != nil {
		return Answer{}, err
	}
	entry.Principal, entry.Outcome = who.Name, "asked"
	return Answer{
			entry.Allowed,
			append([]catalog.Violation{}, entry.Violations...),
			entry.Policy,
		}, s.Guard.Trail.Commit(
			ctx,
			catalog.Change{},
			entry,
		)
}
