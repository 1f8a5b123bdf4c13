package lagoon

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

const kindAwaitedLineage = "lagoon_lineage"

// awaitedLineage is the lineage of a shipment with columns that the lake's table gets only once the rows are loaded.
type awaitedLineage struct {
	// Shipment has no rows.
	Shipment contract.Shipment `json:"shipment"`
	// Recorded is a digest of what could be recorded so far.
	Recorded string `json:"recorded"`
}

func awaitedLineagePrefix(source string) string {
	return strings.ToLower(source) + " "
}

// recordLineage reports a shipment's way through its lagoon and into the lake's tables, unless its digest is the one
// that was recorded last. It returns the digest, and has a change note whether some of the way is yet to be recorded.
func (c *Centre) recordLineage(
	ctx context.Context, who policy.Principal, s contract.Shipment, source, last string, change *catalog.Change,
) (string, error) {
	flows, isComplete, err := c.flowsIntoLake(ctx, s, source)
	if err != nil {
		return "", err
	}
	digest := lake.Digest(s.Lineage, s.Columns, flows)
	if digest == last {
		return digest, nil
	}
	key := catalog.Key{Kind: kindAwaitedLineage, ID: awaitedLineagePrefix(source) + lake.Digest(s.Lagoon, s.Table)}
	if isComplete {
		change.Delete = append(change.Delete, key)
	} else {
		s.Rows = nil
		change.PutJSON(key, awaitedLineage{Shipment: s, Recorded: digest})
	}
	namespace := "lagoon://" + s.Lagoon.Name
	if err := c.reportFlows(ctx, who, namespace, namespace, s.Lineage); err != nil {
		return "", err
	}
	return digest, c.reportFlows(ctx, who, namespace, c.Definition.OpenLineage.Namespace, flows)
}

// flowsIntoLake returns the flows from a shipment's columns into the tables that load its source, and whether those
// tables have all the columns.
func (c *Centre) flowsIntoLake(
	ctx context.Context, s contract.Shipment, source string,
) (flows []contract.ShippedFlow, isComplete bool, err error) {
	isComplete = true
	for _, loader := range c.Definition.Steps() {
		if loader.From != source || loader.Main() != loader.To {
			continue
		}
		table, err := c.Lake.Table(ctx, loader.To)
		if err != nil {
			return nil, false, err
		}
		for _, column := range s.Columns {
			if _, inTable := table.Column(column.Name); !inTable {
				isComplete = false
				continue
			}
			flows = append(flows,
				contract.ShippedFlow{From: s.Table, FromColumn: column.Name, To: loader.To, ToColumn: column.Name})
		}
	}
	return flows, isComplete, nil
}

// reportFlows records flows from one namespace into another, as one OpenLineage event for each table that they end in.
func (c *Centre) reportFlows(
	ctx context.Context,
	who policy.Principal,
	from, to string,
	flows []contract.ShippedFlow,
) error {
	byTable := map[string][]contract.ShippedFlow{}
	for _, f := range flows {
		byTable[f.To] = append(byTable[f.To], f)
	}
	for table, into := range byTable {
		if err := c.ReportLineage(ctx, who, lineageEvent(from, to, table, into)); err != nil {
			return err
		}
	}
	return nil
}

func lineageEvent(fromNamespace, toNamespace, table string, flows []contract.ShippedFlow) []byte {
	type object = map[string]any
	inputs := map[string]object{}
	inputFields := map[string][]object{}
	for _, f := range flows {
		inputs[f.From] = object{"namespace": fromNamespace, "name": f.From}
		field := object{"namespace": fromNamespace, "name": f.From, "field": f.FromColumn}
		inputFields[f.ToColumn] = append(inputFields[f.ToColumn], field)
	}
	fields := object{}
	for column, from := range inputFields {
		fields[column] = object{"inputFields": from}
	}
	output := object{
		"namespace": toNamespace,
		"name":      table,
		"facets":    object{"columnLineage": object{"fields": fields}},
	}
	event, _ := json.Marshal(object{ // strings always encode
		"eventType": "COMPLETE",
		"eventTime": time.Now().UTC(),
		"producer":  fromNamespace,
		"run":       object{"runId": uuid.NewString()},
		"job":       object{"namespace": fromNamespace, "name": "write " + toNamespace + "/" + table},
		"inputs":    slices.Collect(maps.Values(inputs)),
		"outputs":   []object{output},
	})
	return event
}

// RecordAwaitedLineage records the flows into the columns that a source's tables have gained since its shipments came.
func (c *Centre) RecordAwaitedLineage(ctx context.Context, source string) error {
	nodes, err := c.Lake.Catalog.List(
		ctx,
		catalog.Range{Kind: kindAwaitedLineage, Prefix: awaitedLineagePrefix(source)},
	)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		// In a conflict, a later shipment has taken this one's place.
		if err := c.recordAwaited(ctx, source, node); err != nil && !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
	return nil
}

func (c *Centre) recordAwaited(ctx context.Context, source string, node catalog.Node) error {
	awaited, err := catalog.Decode[awaitedLineage](node)
	if err != nil {
		return err
	}
	var change catalog.Change
	change.Expect(node.Key, node.Revision)
	system := authz.System(c.Definition, "lagoons")
	recorded, err := c.recordLineage(ctx, system, awaited.Shipment, source, awaited.Recorded, &change)
	if err != nil || recorded == awaited.Recorded {
		return err
	}
	return c.Lake.Catalog.Commit(ctx, change)
}
