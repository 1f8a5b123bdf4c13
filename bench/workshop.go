package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// workshop is a temporary folder with a key, in which the binary runs projects.
type workshop struct{ root, sluice, self string }

func inWorkshop(s settings, use func(workshop) error) (err error) {
	var w workshop
	var unfound error
	w.self, err = os.Executable()
	if w.sluice, unfound = filepath.Abs(s.sluice); err != nil || unfound != nil {
		return errors.Join(err, unfound)
	}
	if w.root, err = os.MkdirTemp("", "sluice-bench-"); err != nil {
		return err
	}
	return errors.Join(use(w), os.RemoveAll(w.root))
}

func (w workshop) env() []string { return []string{"SLUICE_KEY_FILE=" + filepath.Join(w.root, "key")} }

func (w workshop) run(ctx context.Context, c *cost, dir string, args ...string) error {
	return c.measure(ctx, dir, w.env(), w.sluice, args...)
}

// afresh runs a project into an empty lake.
func (w workshop) afresh(ctx context.Context, c *cost, dir string) error {
	return errors.Join(os.RemoveAll(filepath.Join(dir, ".sluice")), w.run(ctx, c, dir, "run"))
}

// workload makes a project of the workload, with a share of its data.
func (w workshop) workload(ctx context.Context, s settings, share float64) (string, error) {
	dir := filepath.Join(w.root, fmt.Sprint("workload-", share))
	if err := os.CopyFS(dir, os.DirFS(s.workload)); err != nil {
		return "", fmt.Errorf("read the workload (%w); name its folder with -workload", err)
	}
	return dir, new(
		cost,
	).measure(
		ctx,
		dir,
		[]string{fmt.Sprintf("BENCH_CUSTOMERS=%.0f", share*fullCustomers)},
		w.self,
		"-duckdb",
		"generate.sql",
	)
}
