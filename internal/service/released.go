package service

import (
	"github.com/sluice-data/sluice/internal/contract"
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
type ReleasedLake struct {
	Privacy
	Labels
}
