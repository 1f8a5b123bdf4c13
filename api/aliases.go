package api

import (
	"github.com/sluice-data/sluice/internal/contract"
)

type revealAliasInput struct {
	Alias string `path:"alias" maxLength:"100" doc:"As a run's report or a certificate has it"`
}

func routeAliases(r router) {
	handle(r, "GET /aliases/{alias}", "revealAlias: Get the name of a protected file, as a query of its table",
		func(c call, in *revealAliasInput) (contract.Revealed, error) {
			return c.Reader.Reveal(c.ctx, c.who, in.Alias)
		})
}
