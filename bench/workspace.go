package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sluice-data/sluice/internal/workload"
)

// workspace is a temporary folder with a key, in which the binary runs projects.
type workspace struct{ root, sluice, self string }

func withWorkspace(s settings, use func(workspace) error) (err error) {
	var w workspace
	if w.self, err = os.Executable(); err != nil {
		return err
	}
	if w.sluice, err = filepath.Abs(s.sluice); err != nil {
		return err
	}
	if w.root, err = os.MkdirTemp("", "sluice-bench-"); err != nil {
		return err
	}
	return errors.Join(use(w), os.RemoveAll(w.root))
}

func (w workspace) env() []string { return []string{"SLUICE_KEY_FILE=" + filepath.Join(w.root, "key")} }

func (w workspace) run(ctx context.Context, c *cost, dir string, args ...string) error {
	return c.measure(ctx, dir, w.env(), w.sluice, args...)
}

// runFromEmpty runs a project into an empty lake.
func (w workspace) runFromEmpty(ctx context.Context, c *cost, dir string) error {
	if err := os.RemoveAll(filepath.Join(dir, ".sluice")); err != nil {
		return err
	}
	return w.run(ctx, c, dir, "run")
}

// workload writes the workload's project, generates a share of its full data, and returns its folder.
func (w workspace) workload(ctx context.Context, share float64) (string, error) {
	dir := filepath.Join(w.root, fmt.Sprint("workload-", share))
	if err := workload.Write(dir); err != nil {
		return "", fmt.Errorf("write the workload: %w", err)
	}
	env := []string{fmt.Sprintf("BENCH_CUSTOMERS=%.0f", share*fullCustomers)}
	return dir, new(cost).measure(ctx, dir, env, w.self, "-duckdb", "generate.sql")
}
