package definition

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/glob"
)

const maxFileSize = 32 << 20

type document struct {
	root *node
	sum  [sha256.Size]byte
}

// fileSet reads sluice.yaml and what it includes, each file once.
type fileSet struct {
	*problems
	dir       string
	documents []document
	seen      map[string]bool
	// unusable is set if whole sections are missing, so that checking references would only add noise.
	unusable bool
}

// inclusion is a file being read, and the line in it that includes the next.
type inclusion struct {
	file string
	at   Position
}

func (f *fileSet) read(path string, chain []inclusion) {
	file := realPath(path)
	if i := slices.IndexFunc(chain, func(c inclusion) bool { return c.file == file }); i >= 0 {
		f.reportCycle(chain[i:])
		return
	}
	if f.seen[file] {
		return
	}
	if f.seen == nil {
		f.seen = map[string]bool{}
	}
	f.seen[file] = true

	root := f.parseFile(path)
	if root == nil || !f.validate(root, len(chain) > 0) {
		f.unusable = true
		return
	}
	for _, pattern := range root.get("include").oneOrMany() {
		if pattern.invalid {
			f.unusable = true
			continue
		}
		paths, err := glob.Expand(filepath.Dir(path), pattern.text())
		if err != nil {
			f.add(pattern.at, "include: %v", err)
			f.unusable = true
		}
		for _, next := range paths {
			// A pattern such as *.yaml also matches the file that contains it.
			if realPath(next) != file || !strings.ContainsAny(pattern.text(), "*?[{") {
				f.read(next, append(slices.Clip(chain), inclusion{file, pattern.at}))
			}
		}
	}
}

func (f *fileSet) parseFile(path string) *node {
	start := Position{glob.Name(f.dir, path), 1}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		f.add(
			start,
			"this is not a text file of at most %d MiB; a definition is a YAML file, which include can split",
			maxFileSize>>20,
		)
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		f.add(start, "%v; make the file readable", err)
		return nil
	}
	root := parse(start.File, content, f.problems)
	if root == nil {
		return nil
	}
	if version := root.get("version"); version.number() > formatVersion {
		f.add(
			version.at,
			"version %v needs a newer Sluice; this one reads version %d, so upgrade it",
			version.number(),
			formatVersion,
		)
		return nil
	}
	f.documents = append(f.documents, document{root, sha256.Sum256(content)})
	return root
}

func (f *fileSet) reportCycle(cycle []inclusion) {
	var places []string
	for _, link := range cycle {
		places = append(places, link.at.String())
	}
	f.add(cycle[len(cycle)-1].at, "files include each other in a cycle (%s -> %s); remove one of these includes",
		strings.Join(places, " -> "), cycle[0].at.File)
}

// realPath resolves symbolic links, so that a file is recognised under any name.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
