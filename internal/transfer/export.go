package transfer

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/format"
)

// Export writes one consistent state of the store, with its history.
func Export(ctx context.Context, store catalog.Store, w io.Writer) (nodes, edges int, err error) {
	archives, err := store.List(ctx, catalog.Range{Kind: format.KindAuditArchive, Limit: 1, KeysOnly: true})
	if err != nil {
		return 0, 0, err
	}
	version := format.Of(archives...)
	sum := sha256.New()
	buffer := bufio.NewWriter(w)
	out := json.NewEncoder(io.MultiWriter(buffer, sum))
	out.SetEscapeHTML(false)
	if err := out.Encode(header{formatName, version}); err != nil {
		return 0, 0, err
	}
	err = store.Dump(ctx, func(n catalog.Node) error {
		if n.Key == marker {
			return ErrUnfinished
		}
		if format.Of(n) > version {
			return fault.New(fault.Conflict, "the audit trail was archived just as the export began; try again")
		}
		nodes++
		return out.Encode(line{Node: encodeNode(n)})
	}, func(e catalog.Edge) error {
		edges++
		return out.Encode(line{Edge: &e})
	})
	if err != nil {
		return 0, 0, err
	}
	last := end{Nodes: nodes, Edges: edges, SHA256: hex.EncodeToString(sum.Sum(nil))}
	if err := out.Encode(line{End: &last}); err != nil {
		return 0, 0, err
	}
	return nodes, edges, buffer.Flush()
}
