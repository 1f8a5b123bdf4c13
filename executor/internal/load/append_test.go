package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestAFileIsAppendedOnce(t *testing.T) {
	p := projecttest.New(t, projecttest.AppendEvents)
	p.WriteFile("in/a.csv", "n,s\n1,a\n2,b\n")
	p.WantRun("ok")
	p.WantRun("unchanged")
	p.WantRunWith(executor.RunOptions{Full: true}, "unchanged")

	p.WriteFile("in/copy.csv", "n,s\n1,a\n2,b\n")
	p.WriteFile("in/b.csv", "S,N\nc,3\n")
	step := p.WantRun("ok")[0]
	if step.Rows != 1 || len(step.Notes) != 1 {
		t.Fatalf("got %+v, want one row and one note", step)
	}
	projecttest.WantContains(t, step.Notes[0], "copy.csv", "same content")

	projecttest.Must(t, os.Remove(filepath.Join(p.Dir, "in/a.csv")))
	p.Edit("pipelines:", "policy: {min_k: 7}\npipelines:")
	p.WantRun("unchanged")
	p.WantRows("from raw.events order by n", "1 a; 2 b; 3 c")
}

func TestFilesThatCannotBeAppended(t *testing.T) {
	p := projecttest.New(t, projecttest.AppendEvents)
	p.WriteFile("in/a.csv", "n,s\n1,a\n")
	p.WantRun("ok")
	for _, c := range []struct{ file, content, want string }{
		{"in/b.csv", "n\n2\n", "lack the column s"},
		{"in/b.csv", "n,s,x\n2,b,c\n", "columns that raw.events lacks: x"},
		{"in/b.csv", "n,s\n2.5,b\n", "b.csv"},
		{"in/a.csv", "n,s\n1,a\n2,b\n", "has grown"},
	} {
		p.WriteFile(c.file, c.content)
		step := p.WantRun("failed")[0]
		projecttest.WantContains(t, step.Error, c.want)
		if !step.Invalid {
			t.Errorf("not reported as bad input: %s", step.Error)
		}
	}
	p.WantRows("from raw.events", "1 a")
}

func TestAQueryAppendsOnlyForNewInput(t *testing.T) {
	p := projecttest.NewChain(t)
	p.Edit("to: harmonized.doubled", "to: harmonized.doubled, mode: append")
	p.WantRun("ok ok ok ok")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok unchanged ok ok")
	p.WriteFile("numbers.csv", "n\n5\n")
	p.WantRun("ok ok ok unchanged")
	p.WantRows("from harmonized.doubled order by n", "2; 4; 10")
}

func TestPartitionsWithEqualFilesAreAllLoaded(t *testing.T) {
	p := newBatches(t, "csv", "mode: append", "      - {from: s, to: raw.whole}\ntables: {raw.t: {schema: evolve}}")
	p.Edit("in/*.csv", "in/**/*.csv")
	p.WriteFile("in/dt=1/part-0.csv", "n\n7\n")
	p.WriteFile("in/_temporary/0/dt=1/part-1.csv", "n\n8\n")
	projecttest.WantContains(
		t,
		fmt.Sprint(p.WantRun("ok ok")[0].Notes),
		"part-1.csv is left out",
		"`hive_partitioning`",
	)
	p.Edit("csv'}", "csv', hive_partitioning: true}")
	p.WantRun("unchanged ok")
	p.WriteFile("in/dt=2/part-0.csv", "n\n7\n")
	p.WantRun("ok ok")
	p.WantRows("from raw.t order by dt", "7 2; 7 <nil>")
	projecttest.Must(t, os.Rename(filepath.Join(p.Dir, "in/dt=2"), filepath.Join(p.Dir, "in/dt=3")))
	p.WantRun("ok ok")
	p.WantRows("from raw.whole order by dt", "7 1; 7 3")
}
