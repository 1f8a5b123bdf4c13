package api

import (
	"github.com/sluice-data/sluice/internal/contract"
)

func routeNotifications(r router) {
	handle(r, "GET /freshness", "listFreshness: List the tables that declare a freshness, and whether each is stale",
		func(c call, _ *struct{}) (contract.Page[contract.Freshness], error) {
			return c.Freshness(c.ctx, c.who)
		})
	handle(r, "GET /webhooks", "listWebhooks: List the webhooks, with what is queued for each",
		func(c call, _ *struct{}) (contract.Page[contract.Webhook], error) {
			return c.Webhooks(c.ctx, c.who)
		})
}
