package service

import (
	"context"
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
	// maxScanned limits the entries that one filtered page examines. The page's cursor continues from there.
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

func (f AuditFilter) matches(e catalog.AuditEntry) bool {
	attempted := e.Outcome != audit.Checked && e.Outcome != audit.Asked
	return (f.Principal == "" || f.Principal == e.Principal) &&
		(f.Action == "" || f.Action == e.Action) &&
		(f.Run == "" || f.Run == e.Run) &&
		strings.Contains(e.Object, f.Object) &&
		(!f.Denied || !e.Allowed) &&
		(!f.Attempted || attempted)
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
	after, err := p.After()
	if err != nil {
		return page, err
	}
	if after != "" {
		if f.Before, err = strconv.ParseInt(after, 10, 64); err != nil {
			return page, contract.ErrCursor
		}
	}
	page.Items = []catalog.AuditEntry{}
	for scanned := 0; scanned < maxScanned && len(page.Items) < p.Limit; {
		entries, err := s.Guard.Trail.List(ctx, f.Before, max(p.Limit, min(scanned, 1000)))
		if err != nil || len(entries) == 0 {
			return page, asConflictIfBroken(err)
		}
		for _, e := range entries {
			scanned++
			f.Before = e.Sequence
			if f.matches(e) {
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

// Verified describes an intact audit trail: its length, and the hash of its last entry.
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
	return Verified{last.Sequence, last.Hash}, asConflictIfBroken(err)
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
	Warnings   []catalog.Violation `json:"warnings,omitempty"`
	Access     []catalog.Access    `json:"access,omitempty" doc:"The row filters and masks under which a query is allowed"`
	Policy     string              `json:"policy" doc:"The digest of the rules"`
}

// Ask returns the gate's decision on an action without taking the action. The audit trail records the decision with the
// outcome "asked".
func (s *Service) Ask(ctx context.Context, who policy.Principal, q Question) (Answer, error) {
	subject, err := s.questionSubject(ctx, who, q.User)
	if err != nil {
		return Answer{}, err
	}
	input, err := s.questionInput(ctx, subject, q)
	if err != nil {
		return Answer{}, err
	}
	entry, err := s.Guard.Judge(ctx, input)
	if err != nil {
		return Answer{}, err
	}
	entry.Principal = who.Name
	entry.Outcome = audit.Asked
	answer := Answer{
		Allowed:    entry.Allowed,
		Violations: append([]catalog.Violation{}, entry.Violations...),
		Warnings:   entry.Warnings,
		Access:     entry.Access,
		Policy:     entry.Policy,
	}
	return answer, s.Guard.Trail.Commit(ctx, catalog.Change{}, entry)
}

// questionSubject returns the principal that a question is about, provided that the caller may ask about that user.
func (s *Service) questionSubject(ctx context.Context, who policy.Principal, user string) (policy.Principal, error) {
	if user == "" || user == who.Name {
		return who, s.Guard.Permit(ctx, who, readMetadata, "")
	}
	if err := s.Guard.Permit(ctx, who, readAudit, ""); err != nil {
		return policy.Principal{}, err
	}
	return s.Users.User(user)
}

// questionInput builds the input that the gate would get if the subject took the question's action.
func (s *Service) questionInput(ctx context.Context, subject policy.Principal, q Question) (policy.Input, error) {
	input := policy.Input{Action: q.Action, Principal: subject}
	if q.Action == "write" || q.Action != "query" && len(q.Tables) > 1 {
		return input, fault.Invalidf("a write is judged with its step, and only a query is about several tables; " +
			"send the step to /validate, or name one table")
	}
	for _, table := range q.Tables {
		d, _, err := s.resolve(ctx, contract.Ref{Name: table})
		if err != nil {
			return input, err
		}
		if q.Action != "query" {
			return s.inputWithOwners(ctx, subject, q.Action, d.Name)
		}
		input.Inputs = append(input.Inputs, s.Guard.MaskableInput(d))
	}
	return input, nil
}
