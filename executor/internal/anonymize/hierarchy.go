package anonymize

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// hierarchy is one level of a generalization hierarchy: a CSV file with no header, in which each
// line holds a value and then its ever more general forms.
type hierarchy struct {
	digest string
	pairs  [][2]string
}

func readHierarchy(dir, file string, level int) (*hierarchy, error) {
	path := file
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, file)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the hierarchy: %w; its path is relative to the project folder", err)
	}
	if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return nil, fmt.Errorf("the hierarchy %s is not UTF-8 text; save it as such", file)
	}
	sum := sha256.Sum256(content)
	h := &hierarchy{digest: hex.EncodeToString(sum[:])}
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	reader := csv.NewReader(bytes.NewReader(content))
	reader.Comma, reader.FieldsPerRecord = separator(content), -1
	general := map[string]string{}
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("the hierarchy %s: %w", file, err)
		}
		line, _ := reader.FieldPos(0)
		if strings.Join(record, "") == "" {
			continue
		}
		if level >= len(record) {
			return nil, fmt.Errorf("%s:%d has the levels 0 to %d, and the step asks for level %d", file, line, len(record)-1, level)
		}
		if known, seen := general[record[0]]; !seen {
			general[record[0]] = record[level]
			h.pairs = append(h.pairs, [2]string{record[0], record[level]})
		} else if known != record[level] {
			return nil, fmt.Errorf("%s:%d generalizes a value differently than an earlier line; keep one of the two", file, line)
		}
	}
	if len(h.pairs) == 0 {
		return nil, fmt.Errorf("the hierarchy %s is empty; write one line for each value", file)
	}
	return h, nil
}

// separator prefers the marks that values seldom hold.
func separator(content []byte) rune {
	first, _, _ := bytes.Cut(bytes.TrimSpace(content), []byte("\n"))
	for _, mark := range []rune{'\t', ';'} {
		if bytes.ContainsRune(first, mark) {
			return mark
		}
	}
	return ','
}

func (c *column) hierarchyTable() string { return fmt.Sprintf("hierarchy%d", c.index) }

// loadHierarchy returns the statements that put the column's hierarchy in its table.
func (c *column) loadHierarchy() []string {
	statements := []string{fmt.Sprintf("CREATE TEMP TABLE %s (exact VARCHAR, general VARCHAR)", c.hierarchyTable())}
	for pairs := range slices.Chunk(c.hierarchy.pairs, 1000) {
		rows := each(pairs, func(pair [2]string) string {
			return "(" + sqltext.String(pair[0]) + ", " + sqltext.String(pair[1]) + ")"
		})
		statements = append(statements, "INSERT INTO "+c.hierarchyTable()+" VALUES "+strings.Join(rows, ", "))
	}
	return statements
}
