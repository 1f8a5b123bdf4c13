// Package review compares what two revisions of a project allow.
package review

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-data/sluice/internal/fault"
)

// Checkout writes a git revision's definition and policies, of the project in dir, into another folder.
func Checkout(ctx context.Context, dir, revision, into string) error {
	if revision == "" || strings.HasPrefix(revision, "-") || strings.ContainsFunc(revision, func(r rune) bool { return r == ':' || unicode.IsControl(r) }) {
		return fault.Invalidf("%q is not a git revision; name a branch, a tag or a commit", revision)
	}
	var complaint strings.Builder
	git := exec.CommandContext(ctx, "git", "archive", "--format=tar", revision, "--", ".")
	git.Dir, git.Stderr = dir, &complaint
	archive, err := git.StdoutPipe()
	if err == nil {
		err = git.Start()
	}
	if err != nil {
		return fault.Invalidf("git cannot be run (%w); install it", err)
	}
	err = extract(tar.NewReader(archive), into)
	_, _ = io.Copy(io.Discard, archive)
	if git.Wait() != nil {
		return cmp.Or(ctx.Err(), fault.Invalidf("git cannot give the project at %s: %s", revision, strings.TrimSpace(complaint.String())))
	}
	return err
}

func extract(archive *tar.Reader, into string) error {
	root, err := os.OpenRoot(into)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // it holds no data
	for {
		file, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if file.Typeflag != tar.TypeReg || !slices.Contains([]string{".yaml", ".yml", ".json", ".rego"}, path.Ext(file.Name)) || file.Size > 32<<20 {
			continue
		}
		content, err := io.ReadAll(archive)
		if err = cmp.Or(err, root.MkdirAll(path.Dir(file.Name), 0o700), root.WriteFile(file.Name, content, 0o600)); err != nil {
			return err
		}
	}
}
