package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/internal/sqltext"
)

const (
	pseudonymFunction = "sluice_pseudonym"
	pseudonymBytes    = 2 * sha256.Size
)

var errNoPseudonymKey = errors.New("the session has no key for a pseudonym domain that it uses")

// Pseudonym returns SQL for the HMAC-SHA-256, in hex, of an expression's text under the domain's key. NULL stays NULL.
func Pseudonym(expr, domain string) string {
	return pseudonymFunction + "(CAST(" + parenthesize(expr) + " AS VARCHAR), " + sqltext.String(domain) + ")"
}

type pseudonymizer struct{ keys map[string][]byte }

func (*pseudonymizer) Config() duckdb.ScalarFuncConfig {
	text, _ := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR) // fails only for types with parts
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{text, text}, ResultTypeInfo: text}
}

func (p *pseudonymizer) Executor() duckdb.ScalarFuncExecutor {
	return byChunk(p.pseudonymizeChunk)
}

func (p *pseudonymizer) pseudonymizeChunk(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
	values, err := textArgument(chunk, 0)
	if err != nil || values.Len() == 0 {
		return err
	}
	mac, err := p.macFor(chunk)
	if err != nil {
		return err
	}
	// The buffers are lent to the hash and to DuckDB, which both copy, so no row allocates.
	sum, texts := make([]byte, sha256.Size), make([]byte, 0, pseudonymBytes*values.Len())
	for row := range values.Len() {
		value, valid, err := values.GetValueBorrowed(row)
		if err != nil {
			return err
		}
		if valid { // the driver sets the other results to NULL
			mac.Reset()
			mac.Write(unsafe.Slice(unsafe.StringData(value), len(value)))
			sum = mac.Sum(sum[:0])
		}
		texts = hex.AppendEncode(texts, sum)
	}
	return setTexts(chunk.GetResultVector(), texts, pseudonymBytes)
}

// macFor reads the domain from the first row, since Pseudonym makes it a constant.
func (p *pseudonymizer) macFor(chunk *duckdb.ChunkIteratorState) (hash.Hash, error) {
	domains, err := textArgument(chunk, 1)
	if err != nil {
		return nil, err
	}
	domain, _, err := domains.GetValueBorrowed(0)
	if err != nil {
		return nil, err
	}
	key := p.keys[domain]
	if len(key) == 0 {
		return nil, errNoPseudonymKey
	}
	return hmac.New(sha256.New, key), nil
}

func textArgument(chunk *duckdb.ChunkIteratorState, position int) (duckdb.VectorView[string], error) {
	vector, err := chunk.GetInputChunk().GetVector(position)
	if err != nil {
		return duckdb.VectorView[string]{}, err
	}
	return duckdb.GetVectorView[string](vector)
}
