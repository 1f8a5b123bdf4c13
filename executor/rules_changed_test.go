package executor_test

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

// interruptedFiles calls a function before the first file is written.
type interruptedFiles struct {
	storage.Store
	interrupt func()
}

func (f interruptedFiles) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	f.interrupt()
	return f.Store.Create(ctx, location)
}

// erasedName is too long to occur by chance in a key or a hash.
const erasedName = "Cassandra"

// eraseWhileRulesChange erases a customer, and puts a project's own Rego in force before the first table is rewritten.
func eraseWhileRulesChange(p *projecttest.Project, rego string) (contract.Certificate, error) {
	p.WriteFile("crm2.csv", "id,name,plan,seen\n3,"+erasedName+",gold,1\n")
	p.MustRun()
	p.Edit("pipelines:", "pipelines:\n  other: {steps: [{sql: select 1 as n, to: raw.other}]}")
	changeRules := sync.OnceFunc(func() {
		p.WriteFile("policies/own.rego", "package sluice\n"+rego)
		p.Reopen()
		p.WantRunWith(executor.RunOptions{Pipeline: "other"}, "ok")
	})
	erasing := p.Intercept(
		func(files storage.Store) storage.Store { return interruptedFiles{files, changeRules} },
		func(nodes catalog.Store) catalog.Store { return nodes },
	)
	request := contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "3"}}
	return erasing.Service().Privacy.Erase(p.T.Context(), projecttest.Owner, request)
}

func TestAnErasureGoesOnUnderNewRules(t *testing.T) {
	p := projecttest.NewCustomers(t, projecttest.LoadCustomers)
	certificate, err := eraseWhileRulesChange(p,
		`violations contains {"rule": "no-backups", "message": "no"} if input.action == "back_up"`)
	projecttest.Must(t, err)
	if certificate.Status != contract.ErasureDone || len(certificate.Tables) != 1 ||
		certificate.Tables[0].Deleted != 1 {
		t.Errorf("the certificate is %+v", certificate)
	}
	if strings.Contains(p.DecodedFiles(), erasedName) {
		t.Error("the person is still in the lake")
	}
}

func TestAnErasureIsJudgedByTheNewRules(t *testing.T) {
	p := projecttest.NewCustomers(t, projecttest.LoadCustomers)
	_, err := eraseWhileRulesChange(p,
		`violations contains {"rule": "legal-hold", "message": "a court forbids it"} if input.action == "erase"`)
	projecttest.WantError(t, err, "a court forbids it", "--resume")
	projecttest.WantContains(t, p.DecodedFiles(), erasedName)
}
