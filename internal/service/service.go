// Package service is what people ask of the catalog and add to it, from the command line or over HTTP.
// Every call is a decision of the gate.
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
	// Namespace is the lake's in OpenLineage.
	Namespace string
	OIDC      *contract.OIDC

	Tables        Tables
	Users         Users
	Overview      Overview
	PipelineStore PipelineStore
	Events        Events
	Privacy       Privacy
	Keys          Keys
	Labels        Labels
	Maintainer    Maintainer
	Reviewer      Reviewer
	Registrar     Registrar
	Lagoons       Lagoons
	Reader        Reader
	// Lake is only for the tests in released/. See released.go.
	Lake ReleasedLake

	// reporting spares events about the same datasets their conflicts.
	reporting sync.Mutex
}

// Apply judges an action, and commits what build makes of it. A denial outranks what build finds wrong.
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

// again repeats what lost a race for a node. What reads its nodes afresh then finds out whether the caller's copy is stale.
func again(try func() error) error {
	for {
		if err := try(); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}

// reapply is Apply for a build that reads all that it depends on.
func (s *Service) reapply(ctx context.Context, input policy.Input, build func(*catalog.Change) error) error {
	return again(func() error { return s.Apply(ctx, input, build) })
}

func (s *Service) node(ctx context.Context, key catalog.Key) (catalog.Node, error) {
	nodes, err := s.Store.Get(ctx, key)
	if err != nil {
		return catalog.Node{}, err
	}
	return nodes[0], nil
}
