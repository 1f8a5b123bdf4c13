package spark

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/engine/spark/render"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
)

// Result is a query's rows as data files that still lie in the scratch folder.
type Result struct {
	Files  []tables.DataFile
	Rows   int64
	Counts map[string]catalog.Counts
}

// sketchBits is the binary logarithm of a sketch's buckets. It gives distinct counts a standard error of 2.3%.
const sketchBits = 11

func hashColumn(position int) string { return fmt.Sprint("sluice_hash", position) }

// withHashes adds the hash of each column to a SELECT. Spark compiles a projection, but interprets the arguments of a
// sketch, so hashing there would take several times as long.
func withHashes(sql string, columns []catalog.Column) string {
	selected := []string{"*"}
	for i := range columns {
		const hash = "IF(%[1]s IS NULL, NULL, xxhash64(%[1]s)) AS %[2]s"
		selected = append(selected, fmt.Sprintf(hash, render.Column(i), hashColumn(i)))
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM (" + sql + ")"
}

// countsOf returns SQL for the aggregates that profile some columns, over the result of withHashes.
func countsOf(columns []catalog.Column) []string {
	counts := []string{"count(*)"}
	for i := range columns {
		distinct := fmt.Sprintf("hll_sketch_estimate(hll_sketch_agg(%s, %d))", hashColumn(i), sketchBits)
		counts = append(counts, "count("+hashColumn(i)+")", distinct)
	}
	return counts
}

func (r *Result) setCounts(columns []catalog.Column, counted []int64) error {
	if len(counted) != 1+2*len(columns) {
		return fmt.Errorf("the cluster did not count the rows that it wrote; use Spark 4")
	}
	r.Rows = counted[0]
	r.Counts = map[string]catalog.Counts{}
	for i, c := range columns {
		r.Counts[c.Name] = catalog.Counts{Nulls: r.Rows - counted[1+2*i], Distinct: min(counted[1+2*i], counted[2+2*i])}
	}
	return nil
}

// Stage writes the rows of a SELECT in the form of a draft's data files. Its columns are cast by position.
func (s *Session) Stage(ctx context.Context, query string, draft *tables.Draft) (r Result, err error) {
	var columns []catalog.Column
	var stored []object
	expression := func(sql string) object { return object{"expressionString": object{"expression": sql}} }
	for i, field := range draft.Schema().Fields() {
		t, err := coltype.FromIceberg(field.Type)
		if err != nil {
			return r, err
		}
		columns = append(columns, catalog.Column{Name: field.Name, Type: t.String()})
		stored = append(stored, object{"alias": object{
			"expr":     expression(render.Column(i)),
			"name":     []string{field.Name},
			"metadata": fmt.Sprintf(`{"parquet.field.id": %d}`, field.ID),
		}})
	}
	sql, _, err := s.render(ctx, typed(query, columns), true)
	if err != nil || s.Client == nil {
		return r, err
	}
	var counts []object
	for _, count := range countsOf(columns) {
		counts = append(counts, expression(count))
	}
	var partitionBy []string
	if key := partitionKey(draft, columns); key != "" {
		sql = fmt.Sprintf("SELECT *, %s AS sluice_part FROM (%s) DISTRIBUTE BY sluice_part", key, sql)
		partitionBy = []string{"sluice_part"}
		stored = append(stored, expression("sluice_part"))
	}
	folder := s.Scratch + "/" + s.name("result")
	hashed := relationOf(withHashes(sql, columns))
	observed := object{
		"collectMetrics": object{"input": hashed, "name": s.name("counts"), "metrics": counts},
		"common":         object{"planId": s.names},
	}
	out, err := s.save(ctx, object{"project": object{"input": observed, "expressions": stored}}, folder, partitionBy...)
	if err != nil {
		return r, err
	}
	counted := out.observed
	if counted == nil {
		// Spark waits only briefly for what it has observed, and a busy cluster answers without it.
		if counted, err = s.countWritten(ctx, columns, folder, partitionBy); err != nil {
			return r, err
		}
	}
	if err := r.setCounts(columns, counted); err != nil {
		return r, err
	}
	r.Files, err = s.inspectWritten(ctx, draft, folder, r.Rows)

	return r, err
}

// partitionKey returns SQL for a row's partition, or "" if there are none. It is a hash, since it ends up in the names
// of folders.
func partitionKey(draft *tables.Draft, columns []catalog.Column) string {
	var keys []string
	for _, p := range draft.PartitionBy() {
		key := render.Column(
			slices.IndexFunc(columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, p.Column) }),
		)
		if p.Unit != "" {
			key = "date_trunc(" + render.String(p.Unit) + ", " + key + ")"
		}
		keys = append(keys, key, key+" IS NULL")
	}
	if len(keys) == 0 {
		return ""
	}
	return "xxhash64(" + strings.Join(keys, ", ") + ")"
}

// inspectWritten describes the files in a folder. It fails unless they have as many rows as Spark counted, which lost
// or repeated tasks could change.
func (s *Session) inspectWritten(
	ctx context.Context,
	draft *tables.Draft,
	folder string,
	rows int64,
) (files []tables.DataFile, err error) {
	entries, err := s.listWritten(ctx, folder)
	if err != nil {
		return nil, err
	}
	var found int64
	folders := map[string]bool{}
	for _, entry := range entries {
		folders[path.Dir(entry.Location)] = true
		if len(folders) > tables.MaxPartitions {
			return nil, fault.Invalidf(
				"the rows fall into over %d partitions; partition by something coarser, such as month(COLUMN)",
				tables.MaxPartitions,
			)
		}
		file, err := draft.Inspect(ctx, entry.Location)
		if err != nil {
			return nil, err
		}
		found += file.Rows
		if file.Rows > 0 {
			files = append(files, file)
		}
	}
	if found != rows {
		return nil, fmt.Errorf(
			"the cluster counted %d rows, and its files here have %d; "+
				"every node must reach the lake under the same path",
			rows,
			found,
		)
	}
	return files, nil
}

// Write calls Stage, and moves the files into the draft.
func (s *Session) Write(ctx context.Context, query string, draft *tables.Draft) ([]tables.DataFile, error) {
	result, err := s.Stage(ctx, query, draft)
	if err != nil {
		return nil, err
	}
	return draft.Adopt(ctx, result.Files)
}

// Profile counts the nulls and distinct values of a SELECT with some columns.
func (s *Session) Profile(
	ctx context.Context,
	query string,
	columns []catalog.Column,
) (map[string]catalog.Counts, error) {
	sql, _, err := s.render(ctx, query, true)
	if err != nil {
		return nil, err
	}
	counted, err := s.count(ctx, sql, columns)
	if err != nil {
		return nil, err
	}
	var r Result
	err = r.setCounts(columns, counted)
	return r.Counts, err
}

// countWritten is count for what Stage has written into a folder. Spark lists the files by itself, so that
// inspectWritten still has something to compare them with.
func (s *Session) countWritten(
	ctx context.Context, columns []catalog.Column, folder string, partitionBy []string,
) ([]int64, error) {
	stored := slices.Clone(columns)
	for _, name := range partitionBy {
		stored = append(stored, catalog.Column{Name: name, Type: "BIGINT"})
	}
	var written sparkTable
	if err := s.addFiles(ctx, &written, stored, []string{folder}); err != nil {
		return nil, err
	}
	return s.count(ctx, written.parts[0], columns)
}

// count takes the countsOf a SELECT in Spark's dialect, in a job of its own.
func (s *Session) count(ctx context.Context, sql string, columns []catalog.Column) ([]int64, error) {
	counts := "SELECT " + strings.Join(countsOf(columns), ", ") + " FROM (" + withHashes(sql, columns) + ")"
	out, err := s.execute(ctx, object{"root": relationOf(counts)})
	return slices.Concat(out.rows...), err
}
