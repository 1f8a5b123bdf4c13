package service

import (
	"context"
	"errors"
	"time"

	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/span"
	"github.com/sluice-data/sluice/policy"
)

// Archiving asks to move the audit trail's old entries out of the catalog.
type Archiving struct {
	Before string `json:"before" minLength:"1" maxLength:"100" doc:"An age such as 90d, a date, a time in RFC 3339, or now"`
}

// Archived says what was archived.
type Archived struct {
	Before   time.Time       `json:"before"`
	Archives []audit.Archive `json:"archives" doc:"The new ones"`
	Trail    audit.Size      `json:"trail" doc:"As it is now"`
}

// ArchiveAudit moves the audit trail's old entries to compressed files, where they can still be read and verified.
func (s *Service) ArchiveAudit(ctx context.Context, who policy.Principal, r Archiving) (done Archived, err error) {
	input := policy.Input{Action: "maintain", Operation: "archive_audit", Principal: who, Object: "the audit trail"}
	err = s.Guard.Attempt(ctx, input, func() error {
		if done.Before, err = parseCutoff(r.Before); err != nil {
			return err
		}
		approval, err := s.Guard.JudgeToFinish(ctx, input)
		if err != nil {
			return err
		}
		done.Archives, err = s.Guard.Trail.ArchiveBefore(ctx, done.Before, approval)
		return asConflictIfBroken(err)
	})
	if err != nil {
		return done, err
	}
	done.Trail, err = s.Guard.Trail.Size(ctx)
	return done, err
}

func parseCutoff(text string) (time.Time, error) {
	now := time.Now().UTC()
	if text == "now" {
		return now, nil
	}
	if age, err := span.Parse(text); err == nil {
		return now.Add(-age), nil
	}
	moment, isMoment := span.Moment(text)
	if !isMoment {
		return moment, fault.Invalidf("%.40q is no age and no date; write one as in 90d or 2024-01-31, or now", text)
	}
	if moment.After(now) {
		return moment, fault.Invalidf("%s is in the future; to archive all entries so far, write now", text)
	}
	return moment, nil
}

// AuditArchives lists the audit trail's archives, the oldest first.
func (s *Service) AuditArchives(
	ctx context.Context,
	who policy.Principal,
) (page contract.Page[audit.Archive], err error) {
	if err := s.Guard.Permit(ctx, who, readAudit, ""); err != nil {
		return page, err
	}
	archives, err := s.Guard.Trail.Archives(ctx)
	page.Items = append([]audit.Archive{}, archives...)
	return page, err
}

// asConflictIfBroken makes damage to the trail an error that the caller is told of.
func asConflictIfBroken(err error) error {
	if _, broken := errors.AsType[audit.BrokenError](err); broken {
		return fault.New(fault.Conflict, "%w", err)
	}
	return err
}
