package api

import (
	"net/http"
	"strings"

	"github.com/sluice-data/sluice/api/internal/params"
	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/internal/token"
	"github.com/sluice-data/sluice/policy"
)

type listDecisionsInput struct {
	service.AuditFilter
	contract.Paging
}

type verifyAuditInput struct {
	Head string `query:"head" pattern:"^[0-9a-fA-F]{64}$" doc:"A head from an earlier check, which the chain must pass through"`
}

type getLatestScanInput struct {
	System string `query:"system" maxLength:"200" doc:"The default is every system"`
}

type listTokensInput struct {
	contract.Paging
	User string `query:"user"`
}

func routeGovernance(r router) {
	handle(r, "GET /me", "getCaller: Get the caller's name, roles and clearance",
		func(c call, _ *struct{}) (policy.Principal, error) {
			return c.who, c.Guard.Permit(c.ctx, c.who, "read_metadata", "")
		})
	handle(r, "GET /budgets", "listBudgets: List the privacy budgets, with what has been spent of each",
		func(c call, _ *struct{}) (contract.Page[contract.Budget], error) {
			return c.Budgets(c.ctx, c.who)
		})
	handle(r, "POST /decisions", "askGate: Ask what the gate would decide, and why",
		func(c call, in *struct{ Body service.Question }) (service.Answer, error) {
			return c.Ask(c.ctx, c.who, in.Body)
		})
	handle(r, "GET /audit", "listDecisions: List past decisions with their reasons, the newest first",
		func(c call, in *listDecisionsInput) (contract.Page[catalog.AuditEntry], error) {
			return c.Audit(c.ctx, c.who, in.AuditFilter, in.Paging)
		})
	handle(r, "GET /audit/verify", "verifyAudit: Check the audit trail's hash chain",
		func(c call, in *verifyAuditInput) (service.Verified, error) {
			return c.VerifyAudit(c.ctx, c.who, strings.Fields(in.Head)...)
		})
	handle(r, "GET /audit/archives", "listAuditArchives: List the files that have the audit trail's old entries",
		func(c call, _ *struct{}) (contract.Page[audit.Archive], error) {
			return c.AuditArchives(c.ctx, c.who)
		})
	handle(r, "POST /audit/archives", "archiveAudit: Move the audit trail's old entries to compressed files",
		func(c call, in *struct{ Body service.Archiving }) (service.Archived, error) {
			return c.ArchiveAudit(c.ctx, c.who, in.Body)
		})
	handle(r, "GET /architecture", "getArchitecture: Report on the nine aspects of a data lake's architecture",
		func(c call, _ *struct{}) (contract.Page[contract.Aspect], error) {
			return c.Architecture(c.ctx, c.who)
		})
	handle(r, "POST /scans", "scan: Catalog the systems outside the lake, and find where their personal data goes",
		func(c call, in *struct{ Body contract.ScanRequest }) (contract.ScanReport, error) {
			return c.Systems.Scan(c.ctx, c.who, in.Body)
		})
	handle(r, "GET /scans/latest", "getLatestScan: Get what the scans so far have found",
		func(c call, in *getLatestScanInput) (contract.ScanReport, error) {
			return c.Systems.LatestScan(c.ctx, c.who, in.System)
		})
	handle(r, "GET /tokens", "listTokens: List one user's tokens, or everyone's",
		func(c call, in *listTokensInput) (contract.Page[token.Token], error) {
			return c.Tokens(c.ctx, c.who, in.User, in.Paging)
		})
	register(r, r.operation("POST /tokens", "createToken: Issue a token", http.StatusCreated),
		func(c call, in *struct{ Body contract.TokenRequest }) (out struct{ Body service.Issued }, err error) {
			out.Body, err = c.CreateToken(c.ctx, c.who, in.Body)
			return out, err
		})
	handleEmpty(r, "DELETE /tokens/{id}", "revokeToken: Revoke a token",
		func(c call, in *params.Numbered) error {
			return c.RevokeToken(c.ctx, c.who, in.ID)
		})
}
