package definition

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/internal/glob"
)

// maxTextFileSize is the limit for a file of SQL, or of a test's rows.
const maxTextFileSize = 1 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readTextFile returns the text of a file inside the project's folder, without a byte order mark and with \n for each
// line's end. The file's name must have the extension, so that no key or data file can be read by mistake.
func readTextFile(dir, name, extension string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s is not inside the project; give a path from the folder of sluice.yaml", name)
	}
	if !strings.EqualFold(filepath.Ext(name), extension) {
		return "", fmt.Errorf("%.60q is not the name of a %s file; give the file that extension", name, extension)
	}
	if _, err := glob.File(dir, name); err != nil {
		return "", err
	}
	content, err := readInside(dir, name)
	if err != nil {
		return "", err
	}
	switch {
	case len(content) > maxTextFileSize:
		return "", fmt.Errorf("%s is larger than %d MiB; split it", name, maxTextFileSize>>20)
	case bytes.HasPrefix(content, []byte("\xFF\xFE")) || bytes.HasPrefix(content, []byte("\xFE\xFF")):
		return "", fmt.Errorf("%s is in UTF-16; save it as UTF-8", name)
	case bytes.IndexByte(content, 0) >= 0:
		return "", fmt.Errorf("%s has NUL bytes, so it is in UTF-16 or is no text; save it as UTF-8", name)
	}
	text := lineEnds.Replace(strings.TrimPrefix(string(content), "\uFEFF"))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return "", fmt.Errorf(
				"%s:%d: the text is not UTF-8, but perhaps Latin-1; save the file as UTF-8",
				name,
				i+1,
			)
		}
	}
	if strings.TrimSpace(text) == "" {
		return "", fmt.Errorf("%s is empty; fill it, or name another file", name)
	}
	return text, nil
}

// readInside reads a little more than maxTextFileSize at most, and follows no link that leaves the folder.
func readInside(dir, name string) ([]byte, error) {
	file, err := os.OpenInRoot(dir, name)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%s may not be read; change its permissions", name)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; a link to it must be relative, and stay inside the project", err)
	}
	defer file.Close() //nolint:errcheck // it is only read
	return io.ReadAll(io.LimitReader(file, maxTextFileSize+1))
}
