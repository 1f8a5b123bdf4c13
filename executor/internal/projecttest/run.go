package projecttest

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
)

// WantRun runs all pipelines, and checks the steps' statuses, given as in "ok denied blocked".
func (p *Project) WantRun(statuses string) []executor.StepReport {
	p.T.Helper()
	return p.WantRunWith(executor.RunOptions{}, statuses)
}

// WantRunWith is WantRun with options.
func (p *Project) WantRunWith(o executor.RunOptions, statuses string) []executor.StepReport {
	p.T.Helper()
	report, err := p.Run(p.T.Context(), Owner, o)
	Must(p.T, err)
	WantStatuses(p.T, report, statuses)
	return report.Steps
}

// Maintain runs maintenance, and ends the test if that fails for any table.
func (p *Project) Maintain() contract.Maintenance {
	p.T.Helper()
	m, err := p.Service().Maintainer.Maintain(p.T.Context(), Owner)
	Must(p.T, err)
	for _, table := range m.Tables {
		if table.Error != "" {
			p.T.Fatal(table.Error)
		}
	}
	return m
}

// MustRun runs all pipelines, and ends the test unless the run succeeds.
func (p *Project) MustRun() {
	p.T.Helper()
	report, err := p.Run(p.T.Context(), Owner, executor.RunOptions{})
	Must(p.T, err)
	if report.Status != executor.OK {
		p.T.Fatalf("the run is %s: %+v", report.Status, report.Steps)
	}
}

// Erase erases the subject of a kind that has a key.
func (p *Project) Erase(kind, value string) contract.Certificate {
	p.T.Helper()
	certificate, err := p.Service().Privacy.Erase(
		p.T.Context(),
		Owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: kind, Value: value}},
	)
	Must(p.T, err)
	return certificate
}

// Send posts messages to the source named sensors.
func (p *Project) Send(lines ...string) {
	p.T.Helper()
	_, err := p.Service().Registrar.Send(p.T.Context(), Owner, "sensors", []byte(strings.Join(lines, "\n")))
	Must(p.T, err)
}

// MustSave saves a query's result as a table, and ends the test unless that succeeds.
func (p *Project) MustSave(sql, table string) {
	p.T.Helper()
	report, err := p.Save(p.T.Context(), Owner, sql, table, false)
	Must(p.T, err)
	WantStatuses(p.T, report, "ok")
}

// MustBackUp writes a backup to a temporary file.
func (p *Project) MustBackUp() (path string, content []byte) {
	p.T.Helper()
	path = filepath.Join(p.T.TempDir(), "lake.zip")
	_, err := p.Backup(p.T.Context(), Owner, path)
	Must(p.T, err)
	content, err = os.ReadFile(path)
	Must(p.T, err)
	return path, content
}

// RestoreFrom fills the project's empty lake from a backup. If that succeeds, it opens the project.
func (p *Project) RestoreFrom(backup string) error {
	opened, err := executor.Open(p.T.Context(), executor.Options{Dir: p.Dir, Importing: true})
	Must(p.T, err)
	_, err = opened.RestoreBackup(p.T.Context(), Owner, backup)
	Must(p.T, opened.Close())
	if err == nil {
		p.Reopen()
	}
	return err
}
