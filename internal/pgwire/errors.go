package pgwire

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/policy"
)

var codesByKind = map[fault.Kind]sqlstate.Code{
	fault.Invalid:         sqlstate.InvalidSQL,
	fault.NotFound:        sqlstate.UnknownTable,
	fault.Denied:          sqlstate.Denied,
	fault.Conflict:        sqlstate.TryAgain,
	fault.Stale:           sqlstate.TryAgain,
	fault.Unauthenticated: sqlstate.NotAuthorized,
	fault.Limit:           sqlstate.OverLimit,
	fault.Data:            sqlstate.BadData,
	fault.Busy:            sqlstate.InsufficientResources,
}

// invalidSQL tells apart the mistakes that clients treat differently. The engine gives them only as text.
var invalidSQL = []struct {
	pattern *regexp.Regexp
	code    sqlstate.Code
}{
	{regexp.MustCompile(`^(Parser Error: |syntax error)`), sqlstate.Syntax},
	{regexp.MustCompile(`Referenced column|does not have a column`), sqlstate.UnknownColumn},
	{regexp.MustCompile(`Function with name .* does not exist|No function matches`), sqlstate.UnknownFunction},
	{regexp.MustCompile(`relation ".*" does not exist`), sqlstate.UnknownTable},
}

// withoutZone matches the engine's error for a name that the search path has not resolved.
var withoutZone = regexp.MustCompile(`^the table (".*") has no zone`)

// classify gives an error its SQLSTATE. A denial's fixes become the hint.
func classify(err error) *sqlstate.Error {
	if classified, ok := errors.AsType[*sqlstate.Error](err); ok {
		return classified
	}
	kind := fault.KindOf(err)
	e := &sqlstate.Error{Code: cmp.Or(codesByKind[kind], sqlstate.Internal), Message: err.Error()}
	if denied, ok := errors.AsType[*policy.DeniedError](err); ok {
		e.Code = sqlstate.Denied
		e.Message, e.Hint = splitDenial(denied)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		e.Code = sqlstate.Cancelled
	}
	for _, mistake := range invalidSQL {
		if (kind == fault.Invalid || kind == fault.Data) && mistake.pattern.MatchString(e.Message) {
			e.Code = mistake.code
		}
	}
	if name := withoutZone.FindStringSubmatch(e.Message); name != nil && kind == fault.Invalid {
		e.Code = sqlstate.UnknownTable
		e.Message = "no zone on the search_path has a table " + name[1] + " that you may query"
		e.Hint = "check its spelling, or write it as zone.table to learn why it is denied"
	}
	return e
}

func splitDenial(denied *policy.DeniedError) (message, hint string) {
	var reasons, fixes []string
	for _, violation := range denied.Violations {
		reasons = append(reasons, violation.Rule+": "+cmp.Or(violation.Reason, violation.Message))
		if violation.Fix != "" && !slices.Contains(fixes, violation.Fix) {
			fixes = append(fixes, violation.Fix)
		}
	}
	return "denied by policy: " + strings.Join(reasons, "; "), strings.Join(fixes, "\n")
}

func errorResponse(severity string, err error) *pgproto3.ErrorResponse {
	e := classify(err)
	// A zero byte would end the field, and an engine's message may quote any value.
	clean := func(text string) string { return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", `\0`), "?") }
	response := &pgproto3.ErrorResponse{
		Severity:            severity,
		SeverityUnlocalized: severity,
		Code:                string(e.Code),
		Message:             clean(e.Message),
		Hint:                clean(e.Hint),
	}
	if errors.Is(err, errColumnsChanged) {
		response.Routine = "RevalidateCachedQuery" // drivers prepare the statement again when they see this name
	}
	return response
}

func (c *conn) sendError(severity string, err error) {
	if errors.Is(err, errDisconnected) {
		return
	}
	c.send(errorResponse(severity, err))
	_ = c.flush() // the next flush fails too
}

// notify sends a notice or a warning, after which the statement goes on.
func (c *conn) notify(severity string, err error) {
	c.send((*pgproto3.NoticeResponse)(errorResponse(severity, err)))
}
