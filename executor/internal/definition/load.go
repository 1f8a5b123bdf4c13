package definition

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice-data/sluice/internal/fault"
)

const (
	rootFile      = "sluice.yaml"
	formatVersion = 1
)

// Document is the text of an included file that is not read from disk.
type Document struct {
	Name string
	Text []byte
}

// Load reads the project in dir. Its error lists the definition's problems, one on each line.
func Load(dir string, more ...Document) (*Project, error) {
	b := &builder{project: Default(dir), writers: map[string]*Step{}}
	path := filepath.Join(b.project.Dir, rootFile)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(b.project.Dir)
	}
	files := &fileSet{dir: b.project.Dir, problems: &b.problems}
	files.read(path, nil)
	for _, d := range more {
		if root := parse(d.Name, d.Text, &b.problems); root != nil && b.validateAs(root, compiled().included) {
			files.documents = append(files.documents, document{root: root, sum: sha256.Sum256(d.Text)})
		}
	}
	if !files.unusable {
		b.build(files.documents)
	}
	if err := b.err(); err != nil {
		return nil, err
	}
	b.project.Digest = digest(append(files.documents, b.project.sqlDocuments()...))
	b.project.Notes = b.notes[:min(len(b.notes), maxShown)]
	return b.project, nil
}

// Default returns the project of a folder without sluice.yaml: the reference zones and nothing else.
func Default(dir string) *Project {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Project{
		Name:        filepath.Base(dir),
		Dir:         dir,
		Digest:      digest(nil),
		Zones:       presetZones("reference"),
		templates:   map[string]*node{},
		sqlFiles:    map[string]string{},
		Users:       map[string]User{},
		Sources:     map[string]*Source{},
		Sinks:       map[string]*Sink{},
		Tables:      map[string]Table{},
		Encryption:  "sealed",
		OpenLineage: OpenLineage{Namespace: namespace(filepath.Base(dir))},
	}
}

// notFound returns the error for a missing sluice.yaml. If there is a sluice.yml, the error is not of kind NotFound, so
// that callers do not go on without that file's rules.
func notFound(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "sluice.yml")); err == nil {
		return fault.Invalidf("%s has a sluice.yml but no %s; rename it to %[2]s", dir, rootFile)
	}
	return fault.New(
		fault.NotFound,
		"there is no %s in %s; create one with `sluice init`, or name the project's folder with -C",
		rootFile,
		dir,
	)
}

func digest(documents []document) string {
	var listing []byte
	for _, d := range documents {
		listing = fmt.Appendf(listing, "%x %q\n", d.sum, d.root.at.File)
	}
	sum := sha256.Sum256(listing)
	return hex.EncodeToString(sum[:])
}
