package lake

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/fault"
)

// auditFiles keeps the audit trail's archives among the lake's files.
type auditFiles struct{ lake *Lake }

func (f auditFiles) folder() string {
	return f.lake.Files.Root() + "/" + storage.AuditFolder
}

func (f auditFiles) Locate(name string) string {
	return f.lake.Files.Locate(f.folder() + "/" + path.Base(name))
}

func (f auditFiles) Write(ctx context.Context, name string, content []byte) error {
	if err := f.lake.CheckStorage(ctx); err != nil {
		return err
	}
	return storage.WriteFile(ctx, f.lake.Files, f.Locate(name), content)
}

func (f auditFiles) Read(ctx context.Context, name string) ([]byte, error) {
	return storage.ReadFile(ctx, f.lake.Files, f.Locate(name))
}

func (f auditFiles) Remove(ctx context.Context, name string) error {
	return f.lake.Files.Remove(ctx, f.Locate(name))
}

func (f auditFiles) Names(ctx context.Context) ([]string, error) {
	entries, err := f.lake.Files.List(ctx, f.folder())
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = path.Base(entry.Location)
	}
	return names, err
}

// locateArchives returns where the audit trail's archives are, and fails if any is missing.
func (l *Lake) locateArchives(ctx context.Context, formerRoot string) ([]string, error) {
	archives, err := l.Trail.Archives(ctx)
	if err != nil {
		return nil, err
	}
	var locations []string
	for _, archive := range archives {
		location := l.Trail.Files.Locate(archive.File)
		file, err := l.Files.Open(ctx, location)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fault.Invalidf("`storage` does not lead to the lake, which was last in %s: "+
				"an archive of the audit trail is not at %s; restore the setting, or copy the lake's files there first",
				formerRoot, location)
		}
		if err != nil {
			return nil, err
		}
		if err := file.Close(); err != nil {
			return nil, err
		}
		locations = append(locations, location)
	}
	return locations, nil
}

// hasLocalTables reports whether the local lake folder has anything but the audit trail's archives, which a lake may
// have before its first run.
func (l *Lake) hasLocalTables() bool {
	area, archives := path.Split(storage.AuditFolder)
	hasOtherThan := func(folder, name string) bool {
		entries, _ := os.ReadDir(filepath.Join(l.localRoot(), folder))
		return len(entries) > 1 || len(entries) == 1 && entries[0].Name() != name
	}
	return hasOtherThan(".", path.Clean(area)) || hasOtherThan(area, archives)
}
