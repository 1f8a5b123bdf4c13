package lake_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	iceberg "github.com/apache/iceberg-go/table"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// snapshotChanges returns each snapshot's operation, with the rows that it adds and deletes.
func snapshotChanges(p *projecttest.Project, table string) string {
	content, err := os.ReadFile(p.Describe(table).MetadataLocation)
	projecttest.Must(p.T, err)
	metadata, err := iceberg.ParseMetadataBytes(content)
	projecttest.Must(p.T, err)
	var all []string
	for _, snapshot := range metadata.Snapshots() {
		counts := snapshot.Summary.Properties
		all = append(
			all,
			fmt.Sprintf(
				"%s +%d -%d",
				snapshot.Summary.Operation,
				counts.GetInt("added-records", 0),
				counts.GetInt("deleted-records", 0),
			),
		)
	}
	return strings.Join(all, "; ")
}

func TestMergesAndCompactionTellOtherEnginesWhatChanged(t *testing.T) {
	p := projecttest.New(t, `
sources: {stock: {file: "stock/*.csv", columns: {"*": public}}}
pipelines: {main: {steps: [{from: stock, to: raw.stock, mode: merge, key: id}]}}
`)
	for i, rows := range []string{"1,a\n2,a", "3,a", "4,a", "2,b"} {
		p.WriteFile(fmt.Sprintf("stock/%d.csv", i), "id,state\n"+rows+"\n")
		p.WantRun("ok")
	}
	p.Maintain()
	const want = "append +2 -0; append +1 -0; append +1 -0; overwrite +2 -2; replace +4 -4"
	if got := snapshotChanges(p, "raw.stock"); got != want {
		t.Errorf("the snapshots are %s, want %s", got, want)
	}
	p.WantVerified()
}
