package executor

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
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

const kindAwaitedLineage = "lagoon_lineage"

// awaitedLineage is that of a shipment with columns which the lake's table gets only once the rows are loaded.
type awaitedLineage struct {
	// Shipment has no rows. Recorded is the digest of what could be recorded so far.
	Shipment contract.Shipment `json:"shipment"`
	Recorded string            `json:"recorded"`
}

func awaitedLineageKey(source string, s contract.Shipment) catalog.Key {
	return catalog.Key{Kind: kindAwaitedLineage, ID: strings.ToLower(source) + " " + digest(s.Lagoon, s.Table)}
}

// recordLineage reports a shipment's way through its lagoon and into the lake's tables, unless that has the digest that it
// last had. It returns the digest, and adds to a change whether some of the way is yet to be recorded.
func (p *Project) recordLineage(
	ctx context.Context,
	who policy.Principal,
	s contract.Shipment,
	source, last string,
	change *catalog.Change,
) (string, error) {
	flows, complete, err := p.flowsIntoLake(ctx, s, source)
	if err != nil {
		return last, err
	}
	now := digest(s.Lineage, s.Columns, flows)
	if now == last {
		return last, nil
	}
	s.Rows = nil
	if key := awaitedLineageKey(source, s); complete {
		change.Delete = append(change.Delete, key)
	} else {
		change.PutJSON(key, awaitedLineage{s, now})
	}
	theirs := "lagoon://" + s.Lagoon.Name
	if err := p.reportFlows(ctx, who, theirs, theirs, s.Lineage); err != nil {
		return last, err
	}
	return now, p.reportFlows(ctx, who, theirs, p.service.Namespace, flows)
}

// flowsIntoLake returns the ways from a shipment's columns into the tables that load its source, and whether those have them all.
func (p *Project) flowsIntoLake(
	ctx context.Context,
	s contract.Shipment,
	source string,
) (flows []contract.ShippedFlow, complete bool, err error) {
	complete = true
	for _, step := range p.definition.Steps() {
		if step.From != source || step.Main() != step.To {
			continue
		}
		current, err := p.readTables(ctx, step.To)
		if err != nil {
			return nil, false, err
		}
		for _, c := range s.Columns {
			if _, has := current[0].Column(c.Name); has {
				flows = append(
					flows,
					contract.ShippedFlow{From: s.Table, FromColumn: c.Name, To: step.To, ToColumn: c.Name},
				)
			} else {
				complete = false
			}
		}
	}
	return flows, complete, nil
}

// reportFlows records flows from a lagoon's namespace into another, as one OpenLineage event for each table.
func (p *Project) reportFlows(
	ctx context.Context,
	who policy.Principal,
	theirs, namespace string,
	flows []contract.ShippedFlow,
) error {
	byTable := map[string][]contract.ShippedFlow{}
	for _, f := range flows {
		byTable[f.To] = append(byTable[f.To], f)
	}
	for table, into := range byTable {
		fields, inputs := map[string]map[string][]yamlMap{}, map[string]yamlMap{}
		for _, f := range into {
			from := append(
				fields[f.ToColumn]["inputFields"],
				yamlMap{"namespace": theirs, "name": f.From, "field": f.FromColumn},
			)
			fields[f.ToColumn] = map[string][]yamlMap{"inputFields": from}
			inputs[f.From] = yamlMap{"namespace": theirs, "name": f.From}
		}
		event, _ := json.Marshal(yamlMap{ // strings always encode
			"eventType": "COMPLETE",
			"eventTime": time.Now().UTC(),
			"producer":  theirs,
			"run":       yamlMap{"runId": uuid.NewString()},
			"job":       yamlMap{"namespace": theirs, "name": "write " + namespace + "/" + table},
			"inputs":    slices.Collect(maps.Values(inputs)),
			"outputs": []yamlMap{
				{"namespace": namespace, "name": table, "facets": yamlMap{"columnLineage": yamlMap{"fields": fields}}},
			},
		})
		if err := p.service.Report(ctx, who, event); err != nil {
			return err
		}
	}
	return nil
}

// recordAwaitedLineage records the ways into the columns that a source's tables have gained since its shipments came.
func (p *Project) recordAwaitedLineage(ctx context.Context, source string) error {
	nodes, err := p.store.List(ctx, catalog.Range{Kind: kindAwaitedLineage, Prefix: strings.ToLower(source) + " "})
	if err != nil {
		return err
	}
	for _, n := range nodes {
		awaited, err := catalog.Decode[awaitedLineage](n)
		if err != nil {
			return err
		}
		var change catalog.Change
		change.Expect(n.Key, n.Revision)
		now, err := p.recordLineage(ctx, p.system("lagoons"), awaited.Shipment, source, awaited.Recorded, &change)
		if err == nil && now != awaited.Recorded {
			err = p.store.Commit(ctx, change)
		}
		// In a conflict, a later shipment has taken this one's place.
		if err != nil && !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
	return nil
}
