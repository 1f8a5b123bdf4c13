package executor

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
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

func (r *run) blobSource(p *plan) blob.Source {
	b := p.source.Blobs
	// A part of a name is as secret as the column that it fills.
	secret := slices.ContainsFunc(p.load.relation.Columns, func(c catalog.Column) bool {
		return c.Restricted() && (c.Name == blob.Name || b.Pattern != nil && b.Pattern.SubexpIndex(c.Name) >= 0)
	})
	return blob.Source{
		Dir:         r.dir,
		Glob:        b.Glob,
		Pattern:     b.Pattern,
		Columns:     b.Columns,
		SecretNames: secret,
		NoTime:      b.NoTime,
		NoPosition:  b.NoPosition,
	}
}

func (r *run) takeBlobs(ctx context.Context, p *plan, in *intake) error {
	var position struct {
		Files blob.Loaded `json:"files"`
	}
	if err := r.lastPosition(ctx, p, &position); err != nil {
		return err
	}
	batch, err := r.blobSource(p).Choose(ctx, position.Files, p.appends())
	if err != nil {
		return err
	}
	position.Files = batch.Loaded
	in.feed, in.rows, in.place = engine.Feed{Columns: batch.Columns, Open: batch.Open}, int64(batch.Len()), batch.Glob
	in.position, in.content = position, digest(batch.Digest(), batch.Pattern, batch.NoTime, batch.NoPosition)
	return nil
}

// spareBlobs keeps a session from unsealing the BLOB columns that its statement has no use for.
// It comes after the screens, which may look at any column.
func spareBlobs(located []engine.Input, a lineage.Analysis) {
	if slices.ContainsFunc(located, func(in engine.Input) bool { return in.View != "" }) {
		return // the analysis does not see beneath a view
	}
	used := usedColumns(a)
	for i, in := range located {
		for _, c := range in.Columns {
			if name := strings.ToLower(
				in.Table,
			); c.Type == "BLOB" && in.Screen == nil && slices.Contains(a.Inputs, name) &&
				!used[lineage.Ref{Table: name, Column: c.Name}] {
				located[i].Unread = append(located[i].Unread, c.Name)
			}
		}
	}
}

// Blob returns one BLOB. It is a query, to the gate and in the audit trail, but unseals only one of the table's files.
func (p lakeView) Blob(
	ctx context.Context,
	who policy.Principal,
	request contract.BlobRequest,
) (content []byte, err error) {
	name, err := p.definition.TableName(request.Table)
	if err != nil {
		return nil, err
	}
	by, column := cmp.Or(request.By, blob.Name), sqltext.Name(cmp.Or(request.Column, blob.Content))
	rows := fmt.Sprintf(
		"FROM %s WHERE CAST(%s AS VARCHAR) = %s",
		sqltext.Table(name),
		sqltext.Name(by),
		sqltext.String(request.Value),
	)
	err = p.query(
		ctx,
		who,
		"SELECT "+column+" "+rows,
		nil,
		func(o engine.Options, sql string) (started bool, err error) {
			content, err = findBlob(ctx, o, sql, "SELECT count(*) "+rows)
			return false, err
		},
	)
	if errors.Is(err, errSeveralBlobs) {
		return nil, fault.Invalidf(
			"rows of %s with this %s have different contents; name one by a unique column, such as sha256",
			name,
			by,
		)
	} else if err == nil && content == nil {
		return nil, fault.New(fault.NotFound, "no row of %s has this %s and a content; a query lists them", name, by)
	}
	return content, err
}

var errSeveralBlobs = errors.New("several blobs")

// findBlob halves the table's files until it has those with the row, and reads only their contents.
func findBlob(ctx context.Context, o engine.Options, sql, countSQL string) (content []byte, err error) {
	whole := o.Inputs[0]
	if len(o.Inputs) > 1 || len(whole.Files) < 2 {
		return readBlob(ctx, o, sql)
	}
	for files := range slices.Chunk(whole.Files, (len(whole.Files)+1)/2) {
		half, counting := whole, whole
		half.Files, counting.Files = files, files
		for _, c := range whole.Columns {
			if c.Type == "BLOB" && !strings.Contains(strings.ToLower(countSQL), strings.ToLower(sqltext.Name(c.Name))) {
				counting.Unread = append(counting.Unread, c.Name)
			}
		}
		var count []int64
		o.Inputs = []engine.Input{counting}
		if err := inSession(
			ctx,
			o,
			func(s *engine.Session) (err error) { count, err = s.Ints(ctx, countSQL); return err },
		); err != nil {
			return nil, err
		}
		if o.Inputs = []engine.Input{half}; count[0] == 0 {
			continue
		}
		found, err := findBlob(ctx, o, sql, countSQL)
		if err == nil {
			content, err = oneBlob(content, found)
		}
		if err != nil {
			return nil, err
		}
	}
	return content, nil
}

func readBlob(ctx context.Context, o engine.Options, sql string) (content []byte, err error) {
	err = inSession(ctx, o, func(s *engine.Session) error {
		return s.Query(ctx, sql, func(columns []catalog.Column) error {
			if c := columns[0]; c.Type != "BLOB" {
				return fault.Invalidf("the column %s is %s; name a BLOB, or read it with a query", c.Name, c.Type)
			}
			return nil
		}, func(row []any) error {
			encoded, ok := row[0].(string)
			if !ok {
				return nil
			}
			found, err := base64.StdEncoding.DecodeString(encoded)
			if err == nil {
				content, err = oneBlob(content, found)
			}
			return err
		})
	})
	return content, err
}

func oneBlob(known, found []byte) ([]byte, error) {
	if found == nil {
		return known, nil
	}
	if known != nil && !bytes.Equal(known, found) {
		return nil, errSeveralBlobs
	}
	return found, nil
}
