package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/alias"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
)

// chooseFiles picks the files that a load reads: all of them for an overwrite, the ones with new content for an
// append, and the new or changed ones for a merge. A merge that deletes missing keys reads all files if any has changed
// or gone. A merge's quarantine takes the new or changed ones.
// It notes the choice in the plan's Load and Memory.
func chooseFiles(ctx context.Context, p *step.Plan, finder *source.Finder, files []source.File) ([]source.File, error) {
	earlier, found, err := describeFiles(ctx, p, files)
	if err != nil {
		return nil, err
	}
	chooser := newFileChooser(p, earlier)
	// Only a file with a new size or time is hashed again.
	touched := map[string]bool{}
	for i, file := range files {
		touched[file.Name] = chooser.byName[found[i].Name].Stamp != file.Stamp
	}
	if err := finder.Fetch(ctx, files, func(file source.File) bool { return touched[file.Name] }); err != nil {
		return nil, err
	}
	for i, file := range files {
		described := found[i]
		described.Hash = chooser.byName[described.Name].Hash
		if touched[file.Name] {
			if described.Hash, err = source.Fingerprint(ctx, file.Path, -1); err != nil {
				return nil, err
			}
		}
		if err := chooser.consider(ctx, file, described); err != nil {
			return nil, err
		}
	}
	if p.Merge.DeletesMissing {
		chooser.skipIfCompared()
	}
	p.Load.IsWhole = len(chooser.chosen) == len(files)
	return chooser.chosen, storeNewAliases(p)
}

// describeFiles returns the files that the table has loaded, and the source's files in the same form but without their
// hashes. A table that has aliases goes on with them even if its source is no longer protected, to know its files
// again.
func describeFiles(
	ctx context.Context,
	p *step.Plan,
	files []source.File,
) (earlier, found []lake.LoadedFile, err error) {
	earlier = slices.Clone(p.Previous.Memory.Files)
	storedName := func(name string) string { return name }
	digest := func(text string) string { return lake.Digest(text) }
	hasAliases := slices.ContainsFunc(earlier, func(f lake.LoadedFile) bool { return alias.Is(f.Name) })
	if p.Load.Protected || p.KeepsExistingRows() && hasAliases {
		aliases, err := p.OpenAliases(ctx)
		if err != nil {
			return nil, nil, err
		}
		storedName = func(name string) string { return aliases.Add(alias.File, p.To, name) }
		digest = func(text string) string { return aliases.Digest(p.To, text) }
	}

	partitions := map[string]string{}
	for _, file := range files {
		f := lake.LoadedFile{Name: storedName(file.Name), Size: file.Size, Stamp: file.Stamp}
		if partition := file.Partition(); partition != "" && dialect.ReadsFolders(p.Source.Dialect) {
			f.Partition = digest(partition)
		}
		found = append(found, f)
		partitions[f.Name] = f.Partition
	}
	for i := range earlier {
		f := &earlier[i]
		if !alias.Is(f.Name) {
			f.Name = storedName(f.Name)
		}
		// A file that is in the table must still count as loaded when hive_partitioning is turned on or off.
		if partition, present := partitions[f.Name]; present {
			f.Partition = partition
		}
	}
	return earlier, found, nil
}

// storeNewAliases has the aliases that are new to the table's memory stored no later than that memory.
func storeNewAliases(p *step.Plan) error {
	known := map[string]bool{}
	for _, f := range p.Previous.Memory.Files {
		known[f.Name] = true
	}
	for _, f := range p.Memory.Files {
		if known[f.Name] {
			continue
		}
		if err := p.Run.StoreAlias(f.Name); err != nil {
			return err
		}
	}
	return nil
}

// fileChooser decides for one file after another whether a load reads it.
type fileChooser struct {
	plan *step.Plan
	// takesOnce is set for an append, which takes each content once for good. A merge may take one again.
	takesOnce bool
	// byName has the latest of the table's files under each name, and byContent one for each content.
	byName, byContent map[string]lake.LoadedFile
	// chosenByContent has the names of the files that this load reads.
	chosenByContent map[string]string
	chosen          []source.File
}

func newFileChooser(p *step.Plan, earlier []lake.LoadedFile) *fileChooser {
	c := &fileChooser{
		plan:            p,
		takesOnce:       p.Mode == "append" && !p.OfMerge,
		byName:          map[string]lake.LoadedFile{},
		byContent:       map[string]lake.LoadedFile{},
		chosenByContent: map[string]string{},
	}
	for _, f := range earlier {
		c.byName[f.Name] = f
	}
	if !p.KeepsExistingRows() || p.Merge.DeletesMissing {
		return c
	}
	for _, f := range earlier {
		// A merge forgets what a file held before it last changed.
		if c.takesOnce || c.byName[f.Name] == f {
			c.byContent[f.Content()] = f
			p.Memory.Files = append(p.Memory.Files, f)
		}
	}
	return c
}

func (c *fileChooser) consider(ctx context.Context, file source.File, described lake.LoadedFile) error {
	p := c.plan
	content := described.Content()
	twin, hasTwin := c.byContent[content]
	isUnchanged := p.KeepsExistingRows() && c.byName[described.Name].Content() == content
	switch {
	case !p.IsAdditive() || p.Merge.DeletesMissing:
		// Every file is read.
	case isUnchanged, hasTwin && twin.Name == described.Name:
		return nil
	case hasTwin && (c.takesOnce || c.wasMerged(file, twin)):
		c.leaveOut(file, described, twin.Name)
		return nil
	case c.chosenByContent[content] != "":
		c.leaveOut(file, described, c.chosenByContent[content])
		return nil
	case p.KeepsExistingRows() && c.takesOnce:
		if err := checkNotGrown(ctx, file, c.byName[described.Name]); err != nil {
			return err
		}
	}
	c.chosenByContent[content] = described.Name
	c.chosen = append(c.chosen, file)
	p.Load.Contents = append(p.Load.Contents, content)
	p.Memory.Files = append(p.Memory.Files, described)
	return nil
}

// skipIfCompared chooses no file after all, if the table's keys have been compared with just these.
func (c *fileChooser) skipIfCompared() {
	p := c.plan
	p.Memory.ComparedKeys = lake.Digest(slices.Sorted(slices.Values(p.Load.Contents)))
	if p.KeepsExistingRows() && !p.Run.Full && p.Memory.ComparedKeys == p.Previous.Memory.ComparedKeys {
		c.chosen = nil
		p.Load.Contents = nil
	}
}

// wasMerged reports whether a merge has already dealt with a file that has the same content as an earlier one. If not,
// the file may be meant to change values back. Format version 1 skipped all such files without keeping a record, and
// then merged later files.
func (c *fileChooser) wasMerged(file source.File, twin lake.LoadedFile) bool {
	table := c.plan.Previous
	skippedUnrecorded := table.Memory.Traits == nil && file.Modified.Before(table.Updated)
	return file.WasRenamed(twin.Stamp) || skippedUnrecorded
}

func (c *fileChooser) leaveOut(file source.File, described lake.LoadedFile, twin string) {
	p := c.plan
	p.Notes = append(p.Notes, fmt.Sprintf("%s is left out: it has the same content as %s", file.Name, twin))
	// A merge must remember the file, or it would be new to the next run.
	if !c.takesOnce {
		p.Memory.Files = append(p.Memory.Files, described)
	}
}

// checkNotGrown refuses a file that starts with all that it held when it was appended.
func checkNotGrown(ctx context.Context, file source.File, earlier lake.LoadedFile) error {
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
