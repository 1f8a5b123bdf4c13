package source

import (
	"fmt"
	"strings"
	"testing"
)

// repeatColumns returns a CSV file that has so many copies of some columns, side by side.
func repeatColumns(copies int, names []string, rows ...string) string {
	var header []string
	for i := range copies {
		for _, name := range names {
			header = append(header, fmt.Sprint(name, "_", i))
		}
	}
	lines := []string{strings.Join(header, ";")}
	for _, row := range rows {
		lines = append(lines, strings.Repeat(row+";", copies-1)+row)
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestAWideFileIsReadLikeANarrowOne(t *testing.T) {
	names := []string{"count", "price", "day", "local_day", "note", "flag", "none"}
	types := []string{"BIGINT", "DOUBLE", "DATE", "DATE", "VARCHAR", "BOOLEAN", "VARCHAR"}
	rows := []string{"1;2,5;2024-02-29;31.01.2024;it's;true;", " 7 ;;;01.02.2024;;FALSE;"}
	values := []string{`1,2.5,"2024-02-29","2024-01-31","it's",true,null`, `7,null,null,"2024-02-01",null,false,null`}
	for _, copies := range []int{1, wideInputs/len(names) + 1} {
		var schema, want []string
		for i := range copies * len(names) {
			schema = append(schema, fmt.Sprint(names[i%len(names)], "_", i/len(names), " ", types[i%len(names)]))
		}
		for _, row := range values {
			want = append(want, "["+strings.Repeat(row+",", copies-1)+row+"]")
		}
		files := folder{"t.csv": repeatColumns(copies, names, rows...)}.find(t)
		wantTable(t, files, Options{}, strings.Join(schema, ", "), strings.Join(want, " "))
	}
}

func TestAMisfitInAWideFileNamesItsColumn(t *testing.T) {
	content := repeatColumns(wideInputs+9, []string{"it's"}, "1", "2")
	content += strings.Repeat("3;", wideInputs) + canary + strings.Repeat(";3", 8) + "\n"
	o := Options{Protected: true, Types: map[string]string{}}
	for i := range wideInputs + 9 {
		o.Types[fmt.Sprint("it's_", i)] = "BIGINT"
	}
	refusal := fmt.Sprintf(`the column "it's_%d" has a value in line 4 that does not fit BIGINT`, wideInputs)
	wantLoad(t, folder{"t.csv": content}.find(t), o, outcome{refusal: refusal})
}
