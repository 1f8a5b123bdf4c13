package api

import (
	"github.com/sluice-data/sluice/api/internal/params"
	"github.com/sluice-data/sluice/executor"
)

type saveRequest struct {
	SQL       string `json:"sql" minLength:"1"`
	To        string `json:"to" minLength:"1" doc:"A table that no step writes"`
	Protected bool   `json:"protected,omitempty" doc:"It is anyway if the query reads protected data"`
}

func routeTables(r router) {
	write := func(c call, table string, do func(call) (executor.Report, error)) (executor.Report, error) {
		if err := c.Guard.Permit(c.ctx, c.who, "start_run", table); err != nil {
			return executor.Report{}, err
		}
		return withEngine(r.server, c, do)
	}
	handle(r, "POST /saves", "saveQuery: Write a query's result to a table, through the gate", func(c call, in *struct{ Body saveRequest }) (executor.Report, error) {
		return write(c, in.Body.To, func(c call) (executor.Report, error) {
			return c.project.Save(c.ctx, c.who, in.Body.SQL, in.Body.To, in.Body.Protected)
		})
	})
	handle(r, "POST /datasets/{name}/restore", "restoreVersion: Make an old version's rows the current ones", func(c call, in *struct {
		params.Named
		Body struct {
			Version int64 `json:"version" minimum:"1"`
		}
	}) (executor.Report, error) {
		return write(c, in.Name, func(c call) (executor.Report, error) {
			return c.project.Restore(c.ctx, c.who, in.Name, in.Body.Version)
		})
	})
}
