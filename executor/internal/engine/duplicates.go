package engine

import (
	"context"
	"fmt"
	"math/bits"
	"sync"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/engine/vector"
)

const duplicatesFunction = "sluice_duplicates"

// duplicateBytesPerRow is the most memory that DuplicateFilter needs for a row. The worst case is that all rows have
// the same hash.
const duplicateBytesPerRow = 64

// CanFilterDuplicates reports whether DuplicateFilter would need at most a quarter of the session's memory. DuckDB does
// not count that memory towards its limit.
func (s *Session) CanFilterDuplicates(rows int64) bool {
	return s.options.MemoryLimit == 0 || rows*duplicateBytesPerRow <= s.options.MemoryLimit/4
}

// DuplicateFilter returns an SQL condition that holds for each row that shares its hash with another row, and for up to
// 3% of the others. The condition is valid until the next call. Grouping all rows by their hash would be far slower.
func (s *Session) DuplicateFilter(ctx context.Context, from, hash string, rows int64) (string, error) {
	if s.duplicates == nil {
		s.duplicates = &duplicateFinder{}
		if err := duckdb.RegisterScalarUDF(s.duck.conn, duplicatesFunction, s.duplicates); err != nil {
			return "", err
		}
	}
	s.duplicates.begin(rows)
	if _, err := s.Ints(ctx, fmt.Sprintf("SELECT max(%s(%s)) FROM %s", duplicatesFunction, hash, from)); err != nil {
		return "false", err
	}
	if found := s.duplicates.buildFilter(); !found {
		return "false", nil
	}
	return fmt.Sprintf("%s(%s) > 0", duplicatesFunction, hash), nil
}

// duplicateFinder is an SQL function with two phases. First it collects hashes, in parts that each fit the processor's
// cache. After buildFilter it returns 1 for each hash that was repeated.
type duplicateFinder struct {
	lock     sync.Mutex
	parts    [][]uint64
	repeated []uint64 // a Bloom filter with one hash function; nil while hashes are collected
}

func (*duplicateFinder) Config() duckdb.ScalarFuncConfig {
	number, _ := duckdb.NewTypeInfo(duckdb.TYPE_UBIGINT) // fails only for types with parts
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{number}, ResultTypeInfo: number, Volatile: true}
}

// Executor is called by several threads at once, each with a chunk of rows.
func (f *duplicateFinder) Executor() duckdb.ScalarFuncExecutor {
	return vector.ByChunk(func(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
		hashes, err := uint64Argument(chunk, 0)
		if err != nil {
			return err
		}
		results, err := vector.Values[uint64](chunk.GetResultVector(), len(hashes))
		if err != nil {
			return err
		}
		f.visit(hashes, results)
		return nil
	})
}

func (f *duplicateFinder) begin(rows int64) {
	f.repeated = nil
	f.parts = make([][]uint64, min(rows/16384+1, 1024))
	for i := range f.parts {
		f.parts[i] = make([]uint64, 0, int(rows)/len(f.parts)*17/16)
	}
}

// bucketOf maps a hash to one of n buckets by its highest bits.
func bucketOf(hash uint64, n int) uint64 {
	bucket, _ := bits.Mul64(hash, uint64(n))
	return bucket
}

func (f *duplicateFinder) visit(hashes, results []uint64) {
	if f.repeated != nil {
		for i, hash := range hashes {
			results[i] = f.repeated[bucketOf(hash, len(f.repeated))] >> (hash & 63) & 1
		}
		return
	}
	clear(results)
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, hash := range hashes {
		part := &f.parts[bucketOf(hash, len(f.parts))]
		*part = append(*part, hash)
	}
}

// buildFilter finds the repeated hashes with an open-addressing table for each part, and sets their bits in f.repeated.
// It reports whether there are any.
func (f *duplicateFinder) buildFilter() bool {
	var seen []uint64
	var count int
	for i, part := range f.parts {
		seen = append(seen[:0], make([]uint64, 1<<bits.Len(uint(2*len(part))))...)
		f.parts[i] = part[:0]
		for _, hash := range part {
			slot := hash
			slotMask := uint64(len(seen) - 1)
			for seen[slot&slotMask] != 0 && seen[slot&slotMask] != hash {
				slot++
			}
			// The hash 0 passes for a repeated one, which does no harm.
			if seen[slot&slotMask] == hash {
				f.parts[i] = append(f.parts[i], hash)
				count++
			}
			seen[slot&slotMask] = hash
		}
	}
	f.repeated = make([]uint64, count/2+1)
	for _, part := range f.parts {
		for _, hash := range part {
			f.repeated[bucketOf(hash, len(f.repeated))] |= 1 << (hash & 63)
		}
	}
	f.parts = nil
	return count > 0
}
