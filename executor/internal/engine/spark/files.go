package spark

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/engine/spark/render"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// fileRows keeps a data file at a size that is quick to rewrite.
const fileRows = "4000000"

// address is a location as Hadoop spells it.
func (s *Session) address(location string) string {
	if rest, ok := strings.CutPrefix(s.Store.Locate(location), "s3://"); ok {
		return "s3a://" + rest
	}
	return "file://" + s.Store.Locate(location)
}

func quotedName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

var globCharacter = regexp.MustCompile(`[\\*?\[\]{}]`)

// addFiles adds Parquet files, or a folder of them, to a table. A column that a file lacks is NULL there.
func (s *Session) addFiles(ctx context.Context, to *sparkTable, stored []catalog.Column, locations []string) error {
	if len(locations) == 0 {
		return nil
	}
	var schema, names, paths []string
	for i, c := range stored {
		if t := render.Type(c.Type); t != "" {
			schema, names = append(schema, quotedName(c.Name)+" "+t), append(names, render.Column(i))
		}
	}
	if len(schema) == 0 {
		schema = []string{"sluice_none INT"}
		names = []string{"none"}
	}
	for _, location := range locations {
		paths = append(paths, s.address(location))
	}
	view := s.name("sluice_view")
	to.parts = append(to.parts, "SELECT * FROM "+view)
	if s.Client == nil {
		return nil
	}
	if globCharacter.MatchString(strings.Join(paths, "")) {
		return errors.New("the lake's path has one of \\*?[]{}, which Spark takes for a pattern; move the lake")
	}
	read := object{
		"read": object{"dataSource": object{"format": "parquet", "schema": strings.Join(schema, ", "), "paths": paths}},
	}
	renamed := object{"toDf": object{"input": read, "columnNames": names}}
	_, err := s.execute(ctx, object{"command": object{"createDataframeView": object{"name": view, "input": renamed}}})
	return err
}

func (s *Session) save(ctx context.Context, rows object, folder string, partitionBy ...string) (outcome, error) {
	return s.execute(ctx, object{"command": object{"writeOperation": object{
		"input": rows, "source": "parquet", "path": s.address(folder), "mode": "SAVE_MODE_ERROR_IF_EXISTS",
		"partitioningColumns": partitionBy, "options": object{"maxRecordsPerFile": fileRows},
	}}})
}

// listWritten returns the Parquet files that save has left in a folder, without those of unfinished tasks.
func (s *Session) listWritten(ctx context.Context, folder string) ([]storage.Entry, error) {
	entries, err := s.Store.List(ctx, folder)
	return slices.DeleteFunc(entries, func(e storage.Entry) bool {
		return !strings.HasPrefix(path.Base(e.Location), "part-") || strings.Contains(e.Location, "/_temporary/")
	}), err
}

var hadoopAlgorithms = map[string]string{
	objects.SSES3:   "AES256",
	objects.SSEKMS:  "SSE-KMS",
	objects.DSSEKMS: "DSSE-KMS",
}

// encrypt asks Hadoop to use the scratch folder's server-side encryption. Hadoop applies that setting only at its first
// use of a bucket, so with Probe a harmless row is written first, to check that it is encrypted.
func (s *Session) encrypt(ctx context.Context) error {
	if s.Client == nil {
		return nil
	}
	wanted, err := s.Store.EffectiveEncryption(ctx, s.Scratch)
	if err != nil || wanted.Algorithm == "" {
		return err
	}
	bucket, _, _ := strings.Cut(strings.TrimPrefix(s.address(s.Scratch), "s3a://"), "/")
	prefix := "fs.s3a.bucket." + bucket + ".encryption."
	algorithm := hadoopAlgorithms[wanted.Algorithm]
	err = s.Client.configure(ctx, map[string]string{prefix + "algorithm": algorithm, prefix + "key": wanted.KeyID})
	if err != nil || !s.Probe {
		return err
	}
	folder := s.Scratch + "/" + s.name("probe")
	if _, err := s.save(ctx, relationOf("SELECT 1 AS one"), folder); err != nil {
		return err
	}
	written, err := s.Store.List(ctx, folder)
	if err != nil {
		return err
	}
	if len(written) == 0 {
		return errors.New(
			"what the cluster writes does not arrive in the lake; point its fs.s3a.endpoint at the same storage",
		)
	}
	for _, file := range written {
		if err := s.Store.Confirm(ctx, file.Location); err != nil {
			return fmt.Errorf(
				"the cluster does not encrypt what it writes to %s; start it with spark.hadoop.%salgorithm=%s (%w)",
				bucket,
				prefix,
				algorithm,
				err,
			)
		}
	}
	return nil
}

// pads are the inner and outer padded keys of HMAC.
type pads struct {
	Inner []byte `parquet:"inner_pad"`
	Outer []byte `parquet:"outer_pad"`
}

// keyRelation returns a relation that holds a pseudonym domain's key. The key reaches Spark as a file in the protected
// scratch folder, and not in the SQL, since Spark shows and logs its plans.
func (s *Session) keyRelation(ctx context.Context, domain string) (string, error) {
	if relation, ok := s.keys[domain]; ok || s.Client == nil {
		return relation, nil
	}
	key := s.PseudonymKeys[domain]
	if len(key) == 0 || len(key) > sha256.BlockSize {
		return "", errors.New("the session has no key for a pseudonym domain that it uses")
	}
	p := pads{bytes.Repeat([]byte{0x36}, sha256.BlockSize), bytes.Repeat([]byte{0x5c}, sha256.BlockSize)}
	for i, b := range key {
		p.Inner[i], p.Outer[i] = p.Inner[i]^b, p.Outer[i]^b
	}
	var content bytes.Buffer
	if err := parquet.Write(&content, []pads{p}); err != nil {
		return "", err
	}
	location := s.Scratch + "/" + s.name("key") + ".parquet"
	if err := storage.WriteFile(ctx, s.Store, location, content.Bytes()); err != nil {
		return "", err
	}
	var file sparkTable
	columns := []catalog.Column{{Name: "inner_pad", Type: "BLOB"}, {Name: "outer_pad", Type: "BLOB"}}
	if err := s.addFiles(ctx, &file, columns, []string{location}); err != nil {
		return "", err
	}
	s.keys[domain] = fmt.Sprintf("(%s) AS pads(inner_pad, outer_pad)", file.parts[0])
	return s.keys[domain], nil
}
