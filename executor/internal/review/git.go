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
	if revision == "" || strings.HasPrefix(revision, "-") ||
		strings.ContainsFunc(revision, func(r rune) bool { return r == ':' || unicode.IsControl(r) }) {
		return fault.Invalidf("%q is not a git revision; name a branch, a tag or a commit", revision)
	}
	var stderr strings.Builder
	git := exec.CommandContext(ctx, "git", "archive", "--format=tar", revision, "--", ".")
	git.Dir = dir
	git.Stderr = &stderr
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
		uncommitted := checkCommitted(ctx, dir)
		return cmp.Or(
			ctx.Err(),
			uncommitted,
			fault.Invalidf("git cannot give the project at %s: %s", revision, strings.TrimSpace(stderr.String())),
		)
	}
	return err
}

// checkCommitted fails for a folder outside any repository, and for one that its repository does not track.
func checkCommitted(ctx context.Context, dir string) error {
	git := exec.CommandContext(ctx, "git", "ls-tree", "HEAD")
	git.Dir = dir
	if files, err := git.Output(); err == nil && len(files) > 0 {
		return nil
	}
	return fault.New(
		fault.NotFound,
		"git has no commit of the project's folder; in it, run `git init`, `git add sluice.yaml` with any policies, "+
			"and `git commit`",
	)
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
		}
		if err != nil {
			return err
		}
		if err := extractFile(archive, file, root); err != nil {
			return err
		}
	}
}

// extractFile writes the archive's current file, if it may be part of a definition or a policy. Only a file of SQL may
// be a link, since only those are read in a way that cannot leave the folder.
func extractFile(archive *tar.Reader, file *tar.Header, root *os.Root) error {
	extension := strings.ToLower(path.Ext(file.Name))
	isLink := file.Typeflag == tar.TypeSymlink && extension == ".sql"
	isText := file.Typeflag == tar.TypeReg && file.Size <= 32<<20 &&
		slices.Contains([]string{".yaml", ".yml", ".json", ".rego", ".sql"}, extension)
	if !isLink && !isText {
		return nil
	}
	if err := root.MkdirAll(path.Dir(file.Name), 0o700); err != nil {
		return err
	}
	if isLink {
		return root.Symlink(file.Linkname, file.Name)
	}
	content, err := io.ReadAll(archive)
	if err != nil {
		return err
	}
	return root.WriteFile(file.Name, content, 0o600)
}
