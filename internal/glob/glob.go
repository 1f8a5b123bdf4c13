// Package glob finds the files that a path or a pattern in a definition stands for.
package glob

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const stateFolder = ".sluice"

// MatchError is a failure at a file or folder that a wildcard has led to, whose name the user has not written.
type MatchError struct {
	// Paths are the forms in which the message may contain that name.
	Paths []string
	Err   error
}

func (e *MatchError) Error() string { return e.Err.Error() }

func (e *MatchError) Unwrap() error { return e.Err }

// Expand returns the sorted, absolute paths of at least one regular file. A path that exists wins over its meaning as a
// pattern. As in a shell, wildcards skip hidden names. An error names the fix.
func Expand(dir, pattern string) ([]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	literal := resolve(dir, pattern)
	if _, err := os.Lstat(literal); err != nil && strings.ContainsAny(pattern, "*?[{") {
		return match(dir, pattern)
	}
	if err := checkFile(literal, pattern); err != nil {
		return nil, err
	}
	return []string{literal}, nil
}

// File is like Expand for a path that is not a pattern. The dir must be absolute.
func File(dir, path string) (string, error) {
	return resolve(dir, path), checkFile(resolve(dir, path), path)
}

// Name spells a path as the project's author would: relative to dir if it lies within.
func Name(dir, path string) string {
	if dir, err := filepath.Abs(dir); err == nil {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
	}
	return filepath.ToSlash(path)
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func match(dir, pattern string) ([]string, error) {
	base, rest := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(pattern)))
	root := resolve(dir, base)
	names, err := doublestar.Glob(os.DirFS(root), rest, doublestar.WithFilesOnly(), doublestar.WithNoFollow(),
		doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	if errors.Is(err, doublestar.ErrBadPattern) {
		return nil, fmt.Errorf("%q is neither a file nor a valid glob; close each [ and {", pattern)
	}
	if err != nil {
		failure := &MatchError{
			Err: fmt.Errorf("cannot search for %q: %w; check the folders and their permissions", pattern, err),
		}
		if at, ok := errors.AsType[*fs.PathError](err); ok {
			failure.Paths = []string{at.Path}
		}
		return nil, failure
	}
	var paths []string
	for _, name := range names {
		path := filepath.Join(root, name)
		if info, err := os.Stat(path); err == nil && info.IsDir() || inStateFolder(path) {
			continue
		}
		if err := checkFile(path, Name(dir, path)); err != nil {
			return nil, &MatchError{[]string{Name(dir, path), path}, err}
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no file matches %q in %s; correct the pattern or add the files", pattern, dir)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

func checkFile(path, name string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the file %q does not exist (looked for %s); correct the path", name, path)
	case err != nil:
		return fmt.Errorf("cannot read %q: %w; check the path and its permissions", name, err)
	case inStateFolder(path):
		return fmt.Errorf("%q is inside %s, which holds the lake itself; read tables with sql", name, stateFolder)
	case info.IsDir():
		return fmt.Errorf(
			"%q is a folder; name a file, or use a glob such as %q",
			name,
			strings.TrimSuffix(name, "/")+"/*",
		)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%q is not a regular file; save its content to one first", name)
	}
	return nil
}

// inStateFolder reports whether a path, or the target of its links, is in the lake's own folder. Loading files from
// there would bypass the gate.
func inStateFolder(path string) bool {
	target, _ := filepath.EvalSymlinks(path)
	parts := strings.Split(filepath.ToSlash(path+"/"+target), "/")
	return slices.ContainsFunc(parts, func(part string) bool { return strings.EqualFold(part, stateFolder) })
}
