package engine

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"github.com/duckdb/duckdb-go/v2"
)

const twinsFunction = "sluice_twins"

// twinBytes is the most that Twins takes for a row, which is when all have one hash.
const twinBytes = 64

// CanFindTwins reports whether Twins needs at most a quarter of the session's memory, since DuckDB does not count it.
func (s *Session) CanFindTwins(rows int64) bool {
	return s.options.MemoryLimit == 0 || rows*twinBytes <= s.options.MemoryLimit/4
}

// Twins returns a condition that holds for each row whose hash another row has too, and for up to 3% of the others.
// It serves until the next call. Grouping all rows by their hash would be far slower.
func (s *Session) Twins(ctx context.Context, from, hash string, rows int64) (string, error) {
	if s.twins == nil {
		s.twins = &twinFinder{}
		if err := duckdb.RegisterScalarUDF(s.duck.conn, twinsFunction, s.twins); err != nil {
			return "", err
		}
	}
	s.twins.begin(rows)
	if _, err := s.Ints(
		ctx,
		fmt.Sprintf("SELECT max(%s(%s)) FROM %s", twinsFunction, hash, from),
	); err != nil ||
		!s.twins.settle() {
		return "false", err
	}
	return fmt.Sprintf("%s(%s) > 0", twinsFunction, hash), nil
}

// twinFinder first sorts hashes into parts that each fit the processor's cache, and then has a bit for each that repeats.
type twinFinder struct {
	lock     sync.Mutex
	parts    [][]uint64
	repeated []uint64
}

func (*twinFinder) Config() duckdb.ScalarFuncConfig {
	number, _ := duckdb.NewTypeInfo(duckdb.TYPE_UBIGINT) // fails only for types with parts
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{number}, ResultTypeInfo: number, Volatile: true}
}

// Executor is called by several threads at once, each with a chunk of rows.
func (f *twinFinder) Executor() duckdb.ScalarFuncExecutor {
	return byChunk(func(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
		hashes, unread := numberArgument(chunk, 0)
		results, err := numbers(chunk.GetResultVector(), len(hashes))
		if err = errors.Join(unread, err); err == nil {
			f.visit(hashes, results)
		}
		return err
	})
}

func (f *twinFinder) begin(rows int64) {
	f.parts, f.repeated = make([][]uint64, min(rows/16384+1, 1024)), nil
	for i := range f.parts {
		f.parts[i] = make([]uint64, 0, int(rows)/len(f.parts)*17/16)
	}
}

// among picks one of some places by a hash's highest bits.
func among(hash uint64, places int) uint64 {
	place, _ := bits.Mul64(hash, uint64(places))
	return place
}

func (f *twinFinder) visit(hashes, results []uint64) {
	if f.repeated != nil {
		for i, hash := range hashes {
			results[i] = f.repeated[among(hash, len(f.repeated))] >> (hash & 63) & 1
		}
		return
	}
	clear(results)
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, hash := range hashes {
		part := &f.parts[among(hash, len(f.parts))]
		*part = append(*part, hash)
	}
}

// settle reports whether any hash repeats.
func (f *twinFinder) settle() bool {
	var seen []uint64
	var count int
	for i, part := range f.parts {
		seen = append(seen[:0], make([]uint64, 1<<bits.Len(uint(2*len(part))))...)
		f.parts[i] = part[:0]
		for _, hash := range part {
			slot, last := hash, uint64(len(seen)-1)
			for seen[slot&last] != 0 && seen[slot&last] != hash {
				slot++
			}
			// The hash 0 passes for a repeated one, which does no harm.
			if seen[slot&last] == hash {
				f.parts[i], count = append(f.parts[i], hash), count+1
			}
			seen[slot&last] = hash
		}
	}
	f.repeated = make([]uint64, count/2+1)
	for _, part := range f.parts {
		for _, hash := range part {
			f.repeated[among(hash, len(f.repeated))] |= 1 << (hash & 63)
		}
	}
	f.parts = nil
	return count > 0
}
