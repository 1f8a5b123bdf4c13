// Package executor is the one path that data takes: plan, gate, stage, measure, gate, commit.
// It also answers queries and questions to the catalog, which pass the same gate.
package executor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/sqlite"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/seal"
	"github.com/sluice-data/sluice/executor/internal/storage"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const stateFolder = ".sluice"

// Project is an open project folder. It is safe for concurrent use.
type Project struct {
	dir        string
	definition *definition.Project
	gate       *policy.Gate
	store      catalog.Store
	trail      *audit.Trail
	lake       storage.Store

	keyLock sync.Mutex
	keys    *seal.Keyring
}

// Options say which project to open.
type Options struct {
	Dir string
	// Create accepts a folder that is no project yet, and gives it the reference zones.
	Create bool
}

// Open reads a project's definition, compiles its policy and opens its catalog.
func Open(ctx context.Context, o Options) (*Project, error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fault.Invalidf("%s is not a folder; name the project's folder with -C", dir)
	}
	p := &Project{dir: dir}
	state := filepath.Join(dir, stateFolder)
	p.definition, err = definition.Load(dir)
	if fault.KindOf(err) == fault.NotFound && (o.Create || exists(state)) {
		p.definition, err = definition.Default(dir), nil
	}
	if err != nil {
		return nil, err
	}
	if p.gate, err = policy.Load(ctx, dir, policySettings(p.definition.Policy)); err != nil {
		return nil, err
	}
	if err := makeStateFolder(state); err != nil {
		return nil, err
	}
	if p.lake, err = storage.Local(filepath.Join(state, "lake")); err != nil {
		return nil, err
	}
	if p.store, err = sqlite.Open(ctx, filepath.Join(state, "catalog.db")); err != nil {
		return nil, err
	}
	p.trail = audit.New(p.store)
	return p, nil
}

// Close releases the catalog.
func (p *Project) Close() error { return p.store.Close() }

func policySettings(declared definition.Policy) map[string]any {
	settings := map[string]any{}
	if declared.MinK > 0 {
		settings["min_k"] = declared.MinK
	}
	if declared.MinL > 0 {
		settings["min_l"] = declared.MinL
	}
	return settings
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func makeStateFolder(path string) error {
	if exists(path) {
		return nil
	}
	err := os.MkdirAll(path, 0o755)
	if err == nil {
		err = os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o644)
	}
	if err == nil {
		err = storage.SyncDir(filepath.Dir(path))
	}
	if err != nil {
		return fmt.Errorf("create the project's state folder: %w", err)
	}
	return nil
}

// Names lists what a folder's definition declares, for shell completion. It opens no catalog.
func Names(dir string) (pipelines, tables, users []string, err error) {
	declared, err := definition.Load(dir)
	if err != nil {
		return nil, nil, nil, err
	}
	for _, pipeline := range declared.Pipelines {
		pipelines = append(pipelines, pipeline.Name)
		for _, step := range pipeline.Steps {
			tables = append(tables, step.To)
		}
	}
	return pipelines, tables, slices.Sorted(maps.Keys(declared.Users)), nil
}
