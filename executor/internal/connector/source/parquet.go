package source

import (
	"database/sql"

	"github.com/sluice-data/sluice/internal/fault"
)

func (in *inspection) describeParquet(f File) error {
	l := layout{function: "read_parquet"}
	columns, err := in.columnsOf("FROM read_parquet(" + pathList(f) + ", hive_partitioning = false)")
	if err != nil {
		return in.explain(f, err)
	}
	for _, c := range columns {
		l.inputs = append(l.inputs, input{name: c.Name, dataType: c.Type, ownType: c.Type})
	}
	// DuckDB would read a decimal of more than 38 digits as a DOUBLE.
	var wide sql.NullString
	query := "SELECT min(name) FROM parquet_schema(" + pathList(f) + ") WHERE precision > 38"
	if err := in.db.QueryRowContext(in.ctx, query).Scan(&wide); err != nil {
		return in.explain(f, err)
	}
	if wide.Valid {
		return fault.Invalidf(
			"%s: the column %q is a decimal of more than 38 digits; write it with fewer, or as text",
			f.Name,
			wide.String,
		)
	}
	in.addPart(f, l)
	return nil
}
