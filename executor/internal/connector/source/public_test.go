package source

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"

	"github.com/sluice-data/sluice/internal/publicdata"
)

func publicFiles(t *testing.T, pattern string) []File {
	files, err := Find(publicdata.Dir(t, "csv"), pattern)
	must(t, err)
	return files
}

func TestCSVSpectrum(t *testing.T) {
	for _, f := range publicFiles(t, "csv-spectrum/csvs/*.csv") {
		content, err := os.ReadFile(strings.NewReplacer("/csvs/", "/json/", ".csv", ".json").Replace(f.Path))
		must(t, err)
		var want []map[string]string
		must(t, json.Unmarshal(content, &want))
		reading, err := inspect(t, []File{f}, Options{})
		must(t, err)
		rows, err := read(t, []File{f}, reading)
		must(t, err)
		got := make([]map[string]string, len(rows))
		for i, row := range rows {
			var cells []any
			must(t, json.Unmarshal([]byte(row), &cells))
			got[i] = map[string]string{}
			for j, cell := range cells {
				got[i][reading.Columns[j].Name] = fmt.Sprint(cmp.Or(cell, ""))
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %q, want %q", f.Name, got, want)
		}
	}
}

func TestOfficialStatistics(t *testing.T) {
	dataLine := regexp.MustCompile(`(?m)^(\d\d)\.(\d\d)\.(\d{4});(.*?);.*?;(.*?)\r?$`)
	for pattern, lastName := range map[string]string{
		"de_age_*":    "Altenquotient weiblich Anzahl",
		"de_area_*":   "Gebietsfläche qkm",
		"de_berlin_*": "Gültige Stimmen Parteien Sonstige Parteien Anzahl",
	} {
		files := publicFiles(t, pattern)
		reading, err := inspect(t, files, Options{})
		must(t, err)
		if strings.Contains(strings.Join(reading.Notes, "\n"), "`nulls`") {
			reading, err = inspect(t, files, withDialect(dialect.Dialect{Nulls: []string{"-", "."}}))
			must(t, err)
		}
		rows, err := read(t, files, reading)
		must(t, err)
		content, err := os.ReadFile(files[0].Path)
		must(t, err)
		lines := dataLine.FindAllStringSubmatch(string(content), -1)
		if len(rows) != len(lines) || len(rows) == 0 || reading.Columns[len(reading.Columns)-1].Name != lastName {
			t.Fatalf("%s gave %d of %d rows, as %s", pattern, len(rows), len(lines), schemaOf(reading))
		}
		for i, line := range lines {
			var got []any
			must(t, json.Unmarshal([]byte(rows[i]), &got))
			want := []any{line[3] + "-" + line[2] + "-" + line[1], line[4], got[2]}
			if number, isNumber := got[1].(float64); isNumber {
				got[1] = strconv.Itoa(int(number))
			}
			for cell := range strings.SplitSeq(line[5], ";") {
				if number, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); err == nil {
					want = append(want, number)
				} else {
					want = append(want, nil)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%s gave %v, want %v", pattern, got, want)
			}
		}
	}
}
