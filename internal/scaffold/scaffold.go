// Package scaffold writes the files of a new project, and replaces none.
package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice-data/sluice/internal/fault"
)

// CheckFree returns an error if a folder has something at one of the paths.
func CheckFree(dir string, paths ...string) error {
	for _, path := range slices.Backward(paths) {
		if _, err := os.Lstat(filepath.Join(dir, path)); !errors.Is(err, fs.ErrNotExist) {
			return fault.Invalidf("%s is in the way, and is left as it is; start in another folder",
				filepath.Join(dir, path))
		}
	}
	return nil
}

// Write puts files into a folder, and returns their paths in order. If one is in the way, it writes none.
func Write(dir string, files map[string][]byte) ([]string, error) {
	paths := slices.Sorted(maps.Keys(files))
	if err := CheckFree(dir, paths...); err != nil {
		return nil, err
	}
	for _, path := range paths {
		target := filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return nil, fmt.Errorf("write the project: %w", err)
		}
		if err := os.WriteFile(target, files[path], 0o644); err != nil {
			return nil, fmt.Errorf("write the project: %w", err)
		}
	}
	return paths, nil
}
