// Package service answers requests to read and annotate the catalog, whether they come from the command line or over
// HTTP.
//
// The policy gate decides on every call. A method often looks its object up first, because the gate needs the object's
// name or owners. It then holds back the lookup's error (usually named missing) until the gate has decided, so that a
// denial wins over "not found".
package service

import (
	"context"
	"errors"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const readMetadata = "read_metadata"

// Service acts under one version of a project's rules. It is safe for concurrent use.
type Service struct {
	Store catalog.Store
	Guard *access.Guard
	// Namespace is the lake's namespace in OpenLineage.
	Namespace string
	OIDC      *contract.OIDC

	Tables           Tables
	Users            Users
	Overview         Overview
	PipelineStore    PipelineStore
	Events           Events
	Privacy          Privacy
	Keys             Keys
	Sealer           Sealer
	Labels           Labels
	Systems          Systems
	Maintainer       Maintainer
	Lifecycle        Lifecycle
	Reviewer         Reviewer
	Registrar        Registrar
	Lagoons          Lagoons
	Reader           Reader
	Notifier         Notifier
	FreshnessChecker FreshnessChecker
	// Lake is only for the tests in released/. See released.go.
	Lake ReleasedLake

	// reporting serializes OpenLineage events, which would otherwise conflict when they are about the same datasets.
	reporting sync.Mutex
}

// Apply has build prepare a change, and commits it if the gate allows the action. A denial wins over build's error.
func (s *Service) Apply(ctx context.Context, input policy.Input, build func(*catalog.Change) error) error {
	var change catalog.Change
	if invalid := build(&change); invalid != nil {
		return s.Guard.Fail(ctx, input, invalid)
	}
	err := s.Guard.Finish(ctx, input, change)
	if errors.Is(err, catalog.ErrConflict) {
		return fault.New(fault.Stale, "%w (%w)", contract.ErrStale, err)
	}
	return err
}

// retryOnConflict calls try until it no longer fails with a commit conflict. try must read its nodes afresh each time,
// so that it
// notices when the caller's copy is stale.
func retryOnConflict(try func() error) error {
	for {
		if err := try(); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}

// applyWithRetry is like Apply, but retries after a commit conflict. build must itself read everything that it depends
// on.
func (s *Service) applyWithRetry(ctx context.Context, input policy.Input, build func(*catalog.Change) error) error {
	return retryOnConflict(func() error { return s.Apply(ctx, input, build) })
}

func (s *Service) node(ctx context.Context, key catalog.Key) (catalog.Node, error) {
	nodes, err := s.Store.Get(ctx, key)
	if err != nil {
		return catalog.Node{}, err
	}
	return nodes[0], nil
}
