package executor

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

// loadedFile is a source file, known by its content.
type loadedFile struct {
	// Name is an alias if the source is protected.
	Name  string `json:"name"`
	Size  int64  `json:"size"`
	Stamp string `json:"stamp"`
	Hash  string `json:"hash"`
	// Partition is a digest of the values that its folders give its rows, if they give any.
	Partition string `json:"partition,omitempty"`
}

// content is the same for files that give the same rows.
func (f loadedFile) content() string { return f.Hash + f.Partition }

// fileChooser picks the files that a load reads: all for an overwrite, those with new content for an append,
// and for a merge those that are new or have changed. A merge's quarantine takes what the merge does.
type fileChooser struct {
	*plan
	// byName holds the latest of the table's files under each name, and byContent one for each content.
	byName, byContent map[string]loadedFile
	// inBatch holds the names of the chosen files, by content.
	inBatch map[string]string
}

func (r *run) chooseFiles(ctx context.Context, p *plan, files []source.File) error {
	earlier, found, err := r.describeFiles(ctx, p, files)
	if err != nil {
		return err
	}
	c := newFileChooser(p, earlier)
	stale := map[string]bool{}
	for i, file := range files {
		stale[file.Name] = c.byName[found[i].Name].Stamp != file.Stamp
	}
	if err := r.finder.Fetch(ctx, files, func(f source.File) bool { return stale[f.Name] }); err != nil {
		return err
	}
	for i, file := range files {
		f := found[i]
		f.Hash = c.byName[f.Name].Hash
		if stale[file.Name] {
			if f.Hash, err = source.Fingerprint(ctx, file.Path, -1); err != nil {
				return err
			}
		}
		if err := c.consider(ctx, file, f); err != nil {
			return err
		}
	}
	return r.keepAliases(p, p.memory.Files)
}

// describeFiles returns the table's files and the source's as the table remembers them, the latter without their hashes.
// A table that has aliases goes on with them, so that it knows its files again.
func (r *run) describeFiles(
	ctx context.Context,
	p *plan,
	files []source.File,
) (earlier, found []loadedFile, err error) {
	earlier = slices.Clone(p.previous.memory.Files)
	name, conceal := func(name string) string { return name }, func(text string) string { return digest(text) }
	if p.load.protected ||
		p.appends() && slices.ContainsFunc(earlier, func(f loadedFile) bool { return isAlias(f.Name) }) {
		if err := r.openAliases(ctx); err != nil {
			return nil, nil, err
		}
		name = func(name string) string { return r.aliases.add(fileAlias, p.To, name) }
		conceal = func(text string) string { return r.aliases.digest(p.To, text) }
	}
	partitions := map[string]string{}
	for _, file := range files {
		f := loadedFile{Name: name(file.Name), Size: file.Size, Stamp: file.Stamp}
		if partition := file.Partition(); partition != "" && dialect.ReadsFolders(p.source.Dialect) {
			f.Partition = conceal(partition)
		}
		found = append(found, f)
		partitions[f.Name] = f.Partition
	}
	for i := range earlier {
		f := &earlier[i]
		if !isAlias(f.Name) {
			f.Name = name(f.Name)
		}
		// A file that is in the table stays so when hive_partitioning is turned on or off.
		if partition, present := partitions[f.Name]; present {
			f.Partition = partition
		}
	}
	return earlier, found, nil
}

func newFileChooser(p *plan, earlier []loadedFile) *fileChooser {
	c := &fileChooser{
		plan:      p,
		byName:    map[string]loadedFile{},
		byContent: map[string]loadedFile{},
		inBatch:   map[string]string{},
	}
	for _, f := range earlier {
		c.byName[f.Name] = f
	}
	for _, f := range earlier {
		if p.appends() && (c.takesOnce() || c.byName[f.Name] == f) {
			c.byContent[f.content()] = f
			p.memory.Files = append(p.memory.Files, f)
		}
	}
	return c
}

func (c *fileChooser) takesOnce() bool { return c.Mode == "append" && !c.OfMerge }

func (c *fileChooser) consider(ctx context.Context, file source.File, f loadedFile) error {
	twin, loaded := c.byContent[f.content()]
	switch {
	case !c.Adds():
	case c.appends() && c.byName[f.Name].content() == f.content(), loaded && twin.Name == f.Name:
		return nil
	case loaded && (c.takesOnce() || c.isOldNews(file, twin)):
		c.leaveOut(file, f, twin.Name)
		return nil
	case c.inBatch[f.content()] != "":
		c.leaveOut(file, f, c.inBatch[f.content()])
		return nil
	case c.appends() && c.takesOnce():
		if err := checkNotGrown(ctx, file, c.byName[f.Name]); err != nil {
			return err
		}
	}
	c.inBatch[f.content()] = f.Name
	c.load.chosen, c.load.files = append(c.load.chosen, f), append(c.load.files, file)
	c.memory.Files = append(c.memory.Files, f)
	return nil
}

// isOldNews reports whether a merge has dealt with a file that has the content of an earlier one. Otherwise the file may
// change values back. The first release passed over all such files without a record, and merged later ones after them.
func (c *fileChooser) isOldNews(file source.File, twin loadedFile) bool {
	return file.WasRenamed(twin.Stamp) || c.previous.memory.Traits == nil && file.Modified.Before(c.previous.Updated)
}

// leaveOut has a merge remember the file, which would otherwise be new to its next run.
func (c *fileChooser) leaveOut(file source.File, f loadedFile, twin string) {
	c.notes = append(c.notes, fmt.Sprintf("%s is left out: it has the same content as %s", file.Name, twin))
	if !c.takesOnce() {
		c.memory.Files = append(c.memory.Files, f)
	}
}

func checkNotGrown(ctx context.Context, file source.File, earlier loadedFile) error {
	if earlier.Size == 0 || earlier.Size >= file.Size {
		return nil
	}
	start, err := source.Fingerprint(ctx, file.Path, earlier.Size)
	if err != nil || start != earlier.Hash {
		return err
	}
	return fault.Invalidf("%s has grown since it was appended, and appending it again would double its rows; "+
		"put new rows in a new file, or use `mode: overwrite`", file.Name)
}
