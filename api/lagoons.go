package api

import (
	"github.com/sluice-data/sluice/internal/contract"
)

const maxShipmentBytes = 256 << 20

func routeLagoons(r router) {
	handle(r, "POST /lagoons/calls",
		"callLake: Ask, as a lagoon, how far its rows have arrived and whom it must erase",
		func(c call, in *struct{ Body contract.LagoonCall }) (contract.LagoonAnswer, error) {
			return c.Lagoons.AnswerLagoon(c.ctx, c.who, in.Body)
		})
	handleEmpty(r, "POST /lagoons/shipments", "shipRows: Hand over a lagoon's rows, once",
		func(c call, in *struct{ Body contract.Shipment }) error {
			err := c.Lagoons.Receive(c.ctx, c.who, in.Body)
			// The shipment may have registered a source. reload logs its own errors.
			_ = r.reload(c.ctx)
			return err
		})
}
