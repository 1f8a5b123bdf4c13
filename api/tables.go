package api

import (
	"errors"

	"github.com/sluice-data/sluice/api/internal/params"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

type saveRequest struct {
	SQL       string `json:"sql" minLength:"1"`
	To        string `json:"to" minLength:"1" doc:"A table that no step writes"`
	Protected bool   `json:"protected,omitempty" doc:"It is anyway if the query reads protected data"`
	Force     bool   `json:"force,omitempty" doc:"Replace the table even if it has another author"`
}

var errStepFailed = errors.New("the step did not pass")

type restoreVersionInput struct {
	params.Named
	Body restoreVersionRequest
}

type restoreVersionRequest struct {
	Version int64 `json:"version" minimum:"1"`
	Force   bool  `json:"force,omitempty" doc:"Change the table even if it has another author"`
}

func routeTables(r router) {
	write := func(c call, table string, do func(call) (executor.Report, error)) (executor.Report, error) {
		return writeByHand(c, table, func() (executor.Report, error) { return withEngine(r.server, c, do) })
	}
	handle(r, "POST /saves", "saveQuery: Write a query's result to a table, through the gate",
		func(c call, in *struct{ Body saveRequest }) (executor.Report, error) {
			save := c.project.Save
			if in.Body.Force {
				save = c.project.ForceSave
			}
			return write(c, in.Body.To, func(c call) (executor.Report, error) {
				return save(c.ctx, c.who, in.Body.SQL, in.Body.To, in.Body.Protected)
			})
		})
	handle(r, "POST /datasets/{name}/restore", "restoreVersion: Make an old version's rows the current ones",
		func(c call, in *restoreVersionInput) (executor.Report, error) {
			restore := c.project.Restore
			if in.Body.Force {
				restore = c.project.ForceRestore
			}
			return write(c, in.Name, func(c call) (executor.Report, error) {
				return restore(c.ctx, c.who, in.Name, in.Body.Version)
			})
		})
	handle(r, "DELETE /datasets/{name}", "dropTable: Delete a table's rows and versions for good; its lineage stays",
		func(c call, in *params.Named) (contract.Dropped, error) {
			return withEngine(r.server, c, func(c call) (contract.Dropped, error) {
				return c.Lifecycle.Drop(c.ctx, c.who, in.Name)
			})
		})
	routeUploads(r)
}

// writeByHand runs one step that the definition does not have, if the caller may start a run.
func writeByHand(c call, table string, run func() (executor.Report, error)) (executor.Report, error) {
	input := policy.Input{Action: "start_run", Principal: c.who, Object: table}
	if err := c.Guard.Start(c.ctx, input); err != nil {
		return executor.Report{}, err
	}
	report, err := run()
	if err != nil {
		return report, c.Guard.Fail(c.ctx, input, err)
	}
	// A step that did not pass is not an error for the client, who gets the report. The audit trail must still
	// record a failure.
	if report.Status != executor.OK {
		if err := c.Guard.Fail(c.ctx, input, errStepFailed); !errors.Is(err, errStepFailed) {
			return report, err
		}
	}
	return report, nil
}
