package service

import (
	"context"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// This file keeps the spellings that released/ pins. Other code uses the package contract, and the narrow fields
// of Service.

// Step is the name by which released/names.txt knows the elements of executor.Report.Outline.
type Step = contract.Step

// The request types that released/lake_test.go names.
type (
	Ref              = contract.Ref
	Paging           = contract.Paging
	Lifting          = contract.Lifting
	Reclassification = contract.Reclassification
)

// ReleasedLake has the methods that released/lake_test.go calls on Service.Lake.
type ReleasedLake interface {
	Erasures(ctx context.Context, who policy.Principal, p contract.Paging) (contract.Page[contract.Certificate], error)
	LiftTombstones(ctx context.Context, who policy.Principal, r contract.Lifting) (contract.Lifted, error)
	Reclassify(ctx context.Context, who policy.Principal, r contract.Reclassification) (contract.Relabelled, error)
}
