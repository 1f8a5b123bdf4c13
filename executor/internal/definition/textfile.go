package definition

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-data/sluice/internal/glob"
	"github.com/sluice-data/sluice/internal/plaintext"
)

// maxTextFileSize is the limit for a file of SQL, or of a test's rows.
const maxTextFileSize = 1 << 20

// readTextFile returns the text of a file inside the project's folder. The file's name must have the extension, so
// that no key or data file can be read by mistake.
func readTextFile(dir, name, extension string) (string, error) {
	if !strings.EqualFold(filepath.Ext(name), extension) {
		return "", fmt.Errorf("%.60q is not the name of a %s file; give the file that extension", name, extension)
	}
	file, err := openInside(dir, name)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // it is only read
	text, err := plaintext.Read(file, maxTextFileSize)
	switch {
	case errors.Is(err, plaintext.ErrTooLong):
		return "", fmt.Errorf("%s is larger than %d MiB; split it", name, maxTextFileSize>>20)
	case err != nil:
		return "", fmt.Errorf("%s: %w", name, err)
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("%s is empty; fill it, or name another file", name)
	}
	return text, nil
}

// openInside opens a file of a folder, and follows no link that leaves it.
func openInside(dir, name string) (*os.File, error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s is not inside the project; give a path from the folder of sluice.yaml", name)
	}
	if _, err := glob.File(dir, name); err != nil {
		return nil, err
	}
	file, err := os.OpenInRoot(dir, name)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%s may not be read; change its permissions", name)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; a link to it must be relative, and stay inside the project", err)
	}
	return file, nil
}
