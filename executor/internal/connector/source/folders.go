package source

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// hiveNull is the folder of the rows whose partition column is NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// partition is a folder such as dt=2024-01-31, in which Hive and Spark keep a column that they leave out of the files.
type partition struct{ column, value string }

// partitions returns the partition folders in a file's path, the outermost first.
func (f File) partitions() (all []partition) {
	for folder := range strings.SplitSeq(path.Dir(f.Name), "/") {
		column, value, found := strings.Cut(folder, "=")
		if !found || column == "" {
			continue
		}
		if value == hiveNull {
			value = ""
		}
		all = append(all, partition{unescaped(column), unescaped(value)})
	}
	return all
}

// Partition returns a text that is the same for files in the same partition, and "" for a file in none.
func (f File) Partition() string {
	var key strings.Builder
	for _, p := range f.partitions() {
		key.WriteString(strconv.Quote(p.column) + strconv.Quote(p.value))
	}
	return key.String()
}

// unescaped undoes Hive's escapes, such as %3A for a colon. A name that cannot be unescaped is taken literally.
func unescaped(name string) string {
	plain, err := url.PathUnescape(name)
	if err != nil || strings.ContainsRune(plain, 0) {
		return strings.ToValidUTF8(name, "\ufffd")
	}
	return strings.ToValidUTF8(plain, "\ufffd")
}

// addPartitions gives a file the columns of its folders if the user wants them, and otherwise notes that they are left
// out.
func (in *inspection) addPartitions(f *File, l *layout) {
	l.inputs = slices.Clip(l.inputs)
	for _, p := range f.partitions() {
		taken := slices.ContainsFunc(l.inputs, func(from input) bool { return strings.EqualFold(from.name, p.column) })
		switch {
		case in.HivePartitioning == nil && !taken:
			remark := "lies in a folder that gives the column " + strconv.Quote(p.column) +
				", which is left out; set " + dialect.Fix("hive_partitioning") + " to add it"
			in.noteFile(*f, remark)
		case !dialect.ReadsFolders(in.Dialect):
		case taken:
			in.noteFile(*f, "has the column "+strconv.Quote(p.column)+" already, so the name of its folder is not read")
		default:
			l.inputs = append(
				l.inputs,
				input{name: p.column, dataType: textType, ownType: textType, guess: allForms, emptyIsNull: true},
			)
			f.folderValues = append(f.folderValues, p.value)
		}
	}
	l.folderInputs = len(f.folderValues)
}

// scanWithFolders adds the values of each file's folders as the last inputs. It looks them up by the file's place in
// the scan, since a scan for each of a thousand partitions would be slow to plan.
func (p part) scanWithFolders() string {
	columns := []string{"*"}
	for i := range p.folderInputs {
		values := make([]string, len(p.files))
		for n, f := range p.files {
			values[n] = sqltext.String(f.folderValues[i])
		}
		name := alias(len(p.inputs) - p.folderInputs + i)
		columns = append(
			columns,
			fmt.Sprintf("[%s][%s::BIGINT + 1] AS %s", strings.Join(values, ", "), fileIndex, name),
		)
	}
	return "(SELECT " + strings.Join(columns, ", ") + " FROM " + p.scanFiles() + ")"
}
