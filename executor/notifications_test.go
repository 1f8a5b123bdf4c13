package executor_test

import (
	"syscall"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// The catalog stops answering at each of its writes in turn, which leaves what a kill would.
func TestANotificationIsQueuedWithItsCommitOrNotAtAll(t *testing.T) {
	t.Setenv("HOOK", "")
	p := projecttest.New(t, "notify: [{on: [warned], url_env: HOOK}]"+projecttest.People+`
      - {sql: select count(*) as n from raw.people, to: harmonized.n}
`)
	p.WriteFile("people.csv", "id,zip,age,born,illness\n1,70173,30,1990-01-01,flu\n")
	p.WantRun("ok ok")
	again := executor.RunOptions{Select: []string{"harmonized.n"}, Full: true}
	for cut, isComplete := 0, false; !isComplete; cut++ {
		faults := &projecttest.Faults{Fail: func(number int, _ string) error {
			if number < cut {
				return nil
			}
			return syscall.EIO
		}}
		keepFiles := func(files storage.Store) storage.Store { return files }
		report, err := p.Intercept(keepFiles, faults.Catalog).Run(t.Context(), projecttest.Owner, again)
		isComplete = err == nil && report.Status == executor.OK

		webhooks, err := p.Service().Webhooks(t.Context(), projecttest.Owner)
		projecttest.Must(t, err)
		if queued, version := webhooks.Items[0].Queued, p.Describe("harmonized.n").Version; int64(queued) != version {
			t.Fatalf("after a cut at %d, there are %d notifications for %d versions", cut, queued, version)
		}
	}
}
