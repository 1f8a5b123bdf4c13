package query

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/blob"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

var errSeveralBlobs = errors.New("several blobs")

// Blob returns one BLOB. To the gate and in the audit trail it is a query, but it unseals the contents of only one
// file.
func (r *Reader) Blob(ctx context.Context, who policy.Principal, wanted contract.BlobRequest) ([]byte, error) {
	table, err := r.Definition.TableName(wanted.Table)
	if err != nil {
		return nil, err
	}
	by := cmp.Or(wanted.By, blob.Name)
	column := cmp.Or(wanted.Column, blob.Content)
	matching := fmt.Sprintf("FROM %s WHERE CAST(%s AS VARCHAR) = %s",
		sqltext.Table(table), sqltext.Name(by), sqltext.String(wanted.Value))

	var search blobSearch
	q := request{who: who, sql: "SELECT " + sqltext.Name(column) + " " + matching}
	err = r.run(ctx, q, func(a allowed) (bool, error) {
		if c := a.columns[0]; c.Type != "BLOB" {
			return false, fault.Invalidf("the column %s is %s; name a BLOB, or read it with a query", c.Name, c.Type)
		}
		search = blobSearch{countSQL: "SELECT count(*) " + matching}
		return false, search.bisect(ctx, a)
	})
	switch {
	case errors.Is(err, errSeveralBlobs):
		return nil, fault.Invalidf(
			"rows of %s with this %s have different contents; name one by a unique column, such as sha256", table, by)
	case err != nil:
		return nil, err
	case search.content == nil:
		return nil, fault.New(fault.NotFound, "no row of %s has this %s and a content; a query lists them", table, by)
	}
	return search.content, nil
}

// blobSearch looks for the one content that the matching rows of a table have.
type blobSearch struct {
	countSQL string
	content  []byte
}

// bisect halves the table's files until it has the ones with a matching row, and reads only their contents.
func (b *blobSearch) bisect(ctx context.Context, a allowed) error {
	whole := a.options.Inputs[0]
	if len(a.options.Inputs) > 1 || len(whole.Files) < 2 {
		return a.eachRow(ctx, b.addRow)
	}
	for files := range slices.Chunk(whole.Files, (len(whole.Files)+1)/2) {
		half := whole
		half.Files = files
		a.options.Inputs = []engine.Input{half}
		found, err := b.hasMatch(ctx, a)
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		if err := b.bisect(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

// hasMatch counts the matching rows without unsealing the BLOB columns that the count does not need.
func (b *blobSearch) hasMatch(ctx context.Context, a allowed) (found bool, err error) {
	input := a.options.Inputs[0]
	input.Unread = slices.Clone(input.Unread)
	for _, c := range input.Columns {
		isNamed := strings.Contains(strings.ToLower(b.countSQL), strings.ToLower(sqltext.Name(c.Name)))
		isNeeded := isNamed || slices.Contains(input.ScreenReads, c.Name)
		if c.Type == "BLOB" && !isNeeded && !slices.Contains(input.Unread, c.Name) {
			input.Unread = append(input.Unread, c.Name)
		}
	}
	a.options.Inputs = []engine.Input{input}
	a.sql = b.countSQL
	a.columns = []catalog.Column{{Name: "count", Type: "BIGINT"}}
	err = a.eachRow(ctx, func(row []any) error {
		found = row[0] != int64(0)
		return nil
	})
	return found, err
}

func (b *blobSearch) addRow(row []any) error {
	encoded, hasContent := row[0].(string)
	if !hasContent {
		return nil
	}
	content, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return err
	}
	if b.content != nil && !bytes.Equal(b.content, content) {
		return errSeveralBlobs
	}
	b.content = content
	return nil
}
