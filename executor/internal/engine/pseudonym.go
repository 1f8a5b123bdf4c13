package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"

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

// pseudonymizer is the SQL function behind Pseudonym.
type pseudonymizer struct {
	keys    map[string][]byte // by domain
	failure *functionFailure
}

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
	// The hash and DuckDB both copy what they are given, so the buffers are reused and no row allocates.
	sum := make([]byte, sha256.Size)
	texts := make([]byte, 0, pseudonymBytes*values.Len())
	for row := range values.Len() {
		value, valid, err := values.GetValueBorrowed(row)
		if err != nil {
			return err
		}
		if valid { // the driver sets the other results to NULL
			mac.Reset()
			mac.Write(borrowBytes(value))
			sum = mac.Sum(sum[:0])
		}
		texts = hex.AppendEncode(texts, sum)
	}
	return setFixedWidthTexts(chunk.GetResultVector(), texts, pseudonymBytes)
}

// macFor returns the HMAC for the chunk's domain. It reads the domain from the first row, since Pseudonym passes a
// constant.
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
		return nil, p.failure.record(errNoPseudonymKey)
	}
	return hmac.New(sha256.New, key), nil
}
