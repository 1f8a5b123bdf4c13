package service

import (
	"context"
	"io"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/transfer"
	"github.com/sluice-data/sluice/policy"
)

// Pipelines lists the pipelines of the project's files, and those that were stored over the API.
func (s *Service) Pipelines(
	ctx context.Context,
	who policy.Principal,
) (page contract.Page[contract.Pipeline], err error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return page, err
	}
	page.Items, err = s.PipelineStore.Pipelines(ctx)
	return page, err
}

// Streams lists the stream steps.
func (s *Service) Streams(ctx context.Context, who policy.Principal) (page contract.Page[contract.Stream], err error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return page, err
	}
	page.Items, err = s.Overview.Streams(ctx)
	return page, err
}

// Architecture reports what is in place and what is missing.
func (s *Service) Architecture(
	ctx context.Context,
	who policy.Principal,
) (page contract.Page[contract.Aspect], err error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return page, err
	}
	page.Items, err = s.Overview.Aspects(ctx)
	return page, err
}

const moveCatalog = "move_catalog"

// Export writes the whole catalog.
func (s *Service) Export(ctx context.Context, who policy.Principal, w io.Writer) (nodes, edges int, err error) {
	err = s.Guard.Attempt(ctx, policy.Input{Action: moveCatalog, Principal: who, Object: "export"}, func() error {
		nodes, edges, err = transfer.Export(ctx, s.Store, w)
		return err
	})
	return nodes, edges, err
}

// Import fills an empty catalog. The gate's approval is recorded last, so that it follows the imported audit trail.
func (s *Service) Import(ctx context.Context, who policy.Principal, r io.Reader) (nodes, edges int, err error) {
	entry, err := s.Guard.JudgeToFinish(ctx, policy.Input{Action: moveCatalog, Principal: who, Object: "import"})
	if err != nil {
		return 0, 0, err
	}
	nodes, edges, err = transfer.Import(ctx, s.Store, r)
	if err != nil {
		return nodes, edges, err
	}
	return nodes, edges, s.Guard.Trail.Commit(ctx, catalog.Change{}, entry)
}
