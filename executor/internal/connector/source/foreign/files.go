package foreign

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/glob"
)

// Files says where a table's files may be: on this machine or on S3, but never in the lake, where reading them would
// bypass the gate.
type Files struct {
	Dir     string
	Objects *objects.Client
	InLake  func(location string) bool
}

var (
	hadoopScheme = regexp.MustCompile(`^s3[an]://`)
	fileScheme   = regexp.MustCompile(`^file:(//)?`)
)

// reader is the file system through which the Iceberg library reads. It remembers its first error, which is safe to
// show, whereas the library's may quote values.
type reader struct {
	Files
	ctx     context.Context
	once    sync.Once
	failure error
	// dataFiles holds the locations of the data files, which may have to be converted to fit the metadata.
	dataFiles map[string]bool
	metadata  table.Metadata
}

var partitionValue = regexp.MustCompile(`=[^/\s]+/`)

// withoutPartitionValues keeps the values that name a data file's folders, as in ward=east/, out of a message.
func withoutPartitionValues(text string) string {
	return partitionValue.ReplaceAllString(text, "=.../")
}

func (r *reader) Open(location string) (icebergio.File, error) {
	file, err := r.open(fileScheme.ReplaceAllString(hadoopScheme.ReplaceAllString(location, "s3://"), ""))
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Invalidf("the file %s does not exist; name the table's current metadata file", location)
	}
	if err == nil && r.dataFiles[location] {
		file, err = r.convertIfNeeded(file, location)
	}
	if err != nil && r.dataFiles[location] {
		err = fault.New(fault.KindOf(err), "%s", withoutPartitionValues(err.Error()))
	}
	if err != nil {
		r.once.Do(func() { r.failure = err })
		return nil, err
	}
	return file, nil
}

func (r *reader) open(location string) (icebergio.File, error) {
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case !isURL:
		found, err := glob.File(r.Dir, location)
		if err != nil {
			return nil, fault.Invalidf("%w", err)
		}
		return os.Open(found)
	case scheme != "s3":
		return nil, fault.Invalidf("the table has files at %s://, and only local ones and those on S3 are read", scheme)
	case r.InLake(location):
		return nil, fault.Invalidf("%s is inside the lake itself; read its tables with sql", location)
	}
	if err := objects.Check(location); err != nil {
		return nil, fault.Invalidf("%w", err)
	}
	file, err := r.Objects.Open(r.ctx, location)
	return object{file, location}, err
}

// convertIfNeeded returns a data file as it is, or else closes it and returns a converted copy.
func (r *reader) convertIfNeeded(original icebergio.File, location string) (fit icebergio.File, err error) {
	defer func() {
		// The Parquet library panics on some damage, and its messages may quote values.
		if recover() != nil || err != nil && fault.KindOf(err) != fault.Invalid {
			err = fmt.Errorf("the table's file %s is damaged or broke off", location)
		}
		if fit != original {
			_ = original.Close() // it was only read
		}
	}()
	from, err := parquetfile.NewParquetReader(original)
	if err != nil {
		return nil, err
	}
	c, err := planConversion(from, r.metadata.CurrentSchema(), r.metadata.NameMapping())
	if errors.Is(err, errNoFieldIDs) {
		return nil, fault.Invalidf(
			"%s cannot be read: %w; set the table's property schema.name-mapping.default",
			location,
			err,
		)
	}
	if err != nil {
		return nil, err
	}
	if !c.needed() {
		return original, nil
	}
	content, err := c.apply(from)
	return object{converted{bytes.NewReader(content)}, location}, err
}

// converted is a data file in memory.
type converted struct{ *bytes.Reader }

func (converted) Close() error { return nil }

func (*reader) Remove(string) error { return errors.ErrUnsupported }

// object is an open file for the Iceberg library. It is also its own fs.FileInfo.
type object struct {
	content
	location string
}

type content interface {
	io.ReadSeekCloser
	io.ReaderAt
	Size() int64
}

func (o object) Stat() (fs.FileInfo, error) { return o, nil }
func (o object) Name() string               { return path.Base(o.location) }
func (object) Mode() fs.FileMode            { return 0o444 }
func (object) ModTime() time.Time           { return time.Time{} }
func (object) IsDir() bool                  { return false }
func (object) Sys() any                     { return nil }
