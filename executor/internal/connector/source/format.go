package source

import (
	"path/filepath"
	"strings"

	"github.com/sluice-data/sluice/internal/fault"
)

type format string

const (
	csvFormat     format = "CSV"
	jsonFormat    format = "JSON"
	parquetFormat format = "Parquet"
	xlsxFormat    format = "xlsx"
)

// formats maps an extension or a declared format to a format. Whether a JSON file holds lines or an array is read from
// its content.
var formats = map[string]format{
	"csv": csvFormat, "tsv": csvFormat, "tab": csvFormat, "txt": csvFormat, "psv": csvFormat,
	"xlsx": xlsxFormat, "xlsm": xlsxFormat,
	"json": jsonFormat, "jsonl": jsonFormat, "ndjson": jsonFormat,
	"parquet": parquetFormat, "pq": parquetFormat, Iceberg: parquetFormat,
}

func formatOf(files []File, declared string) (format, error) {
	if declared != "" {
		if formats[declared] == "" {
			return "", fault.Invalidf("unknown format %q; use csv, xlsx, jsonl, json or parquet", declared)
		}
		return formats[declared], nil
	}
	first := formats[extension(files[0])]
	for _, f := range files {
		switch own := formats[extension(f)]; own {
		case "":
			return "", fault.Invalidf(
				"the name of %s does not tell its format; save it as .csv, .tsv, .xlsx, .jsonl, .json or .parquet, "+
					"or set the source's format",
				f.Name,
			)
		case first:
		default:
			return "", fault.Invalidf(
				"%s is %s but %s is %s; narrow the glob to one format",
				files[0].Name,
				first,
				f.Name,
				own,
			)
		}
	}
	return first, nil
}

func extension(f File) string {
	name := strings.ToLower(f.Name)
	for _, compressed := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, compressed)
	}
	return strings.TrimPrefix(filepath.Ext(name), ".")
}
