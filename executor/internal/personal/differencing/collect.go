package differencing

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
)

// Collector gathers the contributions to a step's release, aggregate by aggregate.
type Collector struct {
	// Inputs has the step's tables, by the names that its lineage has for them.
	Inputs map[string]catalog.Relation
	// Key returns the key with which tombstones are made. It is called only for a release with restricted measures.
	Key func(context.Context) ([]byte, error)
	// Limit is the most contributions that are gathered.
	Limit int
	// Obstacle says why none can be gathered, if so. Add may set it. The Measures are described all the same.
	Obstacle string

	Contributions
}

// Needs reports whether Add is going to read the members of an aggregate.
func (c *Collector) Needs(querier engine.Querier, a Aggregate) bool {
	_, isEmbedded := querier.(*engine.Session)
	isCompared := func(call Call) bool { return len(call.describe(a.Subject, c.Inputs).Origins) > 0 }
	return isEmbedded && c.Obstacle == "" && slices.ContainsFunc(a.Measures, isCompared)
}

// Add gathers the contributions to an aggregate that has just been staged.
func (c *Collector) Add(ctx context.Context, querier engine.Querier, a Aggregate) error {
	first := len(c.Measures)
	var compared []int
	for i, call := range a.Measures {
		if m := call.describe(a.Subject, c.Inputs); len(m.Origins) > 0 {
			c.Measures = append(c.Measures, m)
			compared = append(compared, i)
		}
	}
	if len(compared) == 0 {
		return nil
	}
	session, isEmbedded := querier.(*engine.Session)
	if !isEmbedded {
		c.giveUp("it runs on Spark")
	}
	for _, set := range a.Sets {
		if c.Obstacle != "" {
			return nil
		}
		err := c.addSet(ctx, session, a.contributionsSQL(set, compared), first)
		if err != nil && !c.GiveUpForMemory(err) {
			return err
		}
	}
	return nil
}

// GiveUpForMemory reports whether an error is for want of memory. If so, nothing more is gathered, so that the step can
// still pass.
func (c *Collector) GiveUpForMemory(err error) bool {
	if !errors.Is(err, engine.ErrMemory) {
		return false
	}
	c.giveUp("there is too little `memory` to list what each person contributes")
	return true
}

func (c *Collector) giveUp(obstacle string) {
	c.Obstacle = obstacle
	c.series = nil
}

// addSet runs a contributionsSQL for the Measures from the given index on, and adds a series for each.
func (c *Collector) addSet(ctx context.Context, session *engine.Session, selectSQL string, first int) error {
	key, err := c.Key(ctx)
	if err != nil {
		return err
	}
	room := c.Limit - c.Len()
	var exported bytes.Buffer
	err = session.Export(ctx, fmt.Sprint(selectSQL, " LIMIT ", room+1), func(file io.Reader) error {
		_, err := exported.ReadFrom(file)
		return err
	})
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(bytes.NewReader(exported.Bytes()), int64(exported.Len()))
	if err != nil {
		return err
	}
	cellNumbers, err := readColumn(file, 0, parquet.Value.Int64)
	if err != nil {
		return err
	}
	people, err := readColumn(file, 1, digester(key, c.Measures[first].Subject.Domain))
	if err != nil {
		return err
	}
	for i := range c.Measures[first:] {
		members, err := readMembers(file, 2+i*columnsPerMeasure, people)
		if err != nil {
			return err
		}
		c.series = append(c.series, series{measure: first + i, cells: intoCells(members, cellNumbers)})
		if c.Len() > c.Limit || len(people) > room {
			c.giveUp(fmt.Sprintf("its values have over %d contributions, counting each person in each value", c.Limit))
			return nil
		}
	}
	return nil
}

// digester returns a function that gives the digest of a person's key, as personOf would of their tombstone.
func digester(key []byte, domain string) func(parquet.Value) uint64 {
	mac := hmac.New(sha256.New, key)
	prefix := []byte(domain + "\n")
	sum := make([]byte, sha256.Size)
	return func(subject parquet.Value) uint64 {
		mac.Reset()
		mac.Write(prefix)
		mac.Write(subject.ByteArray())
		return binary.BigEndian.Uint64(mac.Sum(sum[:0]))
	}
}

// readMembers reads the columns of one measure, which start at the given one.
func readMembers(file *parquet.File, column int, people []uint64) ([]member, error) {
	amounts, amountsErr := readColumn(file, column, parquet.Value.Double)
	rows, rowsErr := readColumn(file, column+1, parquet.Value.Uint32)
	values, valuesErr := readColumn(file, column+2, parquet.Value.Uint32)
	if err := errors.Join(amountsErr, rowsErr, valuesErr); err != nil {
		return nil, err
	}
	members := make([]member, len(people))
	for i, amount := range amounts {
		if math.IsNaN(amount) || math.IsInf(amount, 0) {
			amount = 1 // it is a contribution, and must equal itself
		}
		members[i] = member{person: people[i], amount: amount, rows: rows[i], values: values[i]}
	}
	return members, nil
}

// intoCells puts each member that has rows into the cell with its number, and returns the cells that get any.
func intoCells(members []member, cellNumbers []int64) []cell {
	if len(members) == 0 {
		return nil
	}
	sizes := make([]int, slices.Max(cellNumbers)+1)
	for _, number := range cellNumbers {
		sizes[number]++
	}
	all := make([]cell, len(sizes))
	for number, size := range sizes {
		all[number] = make(cell, 0, size)
	}
	for i, m := range members {
		if m.rows > 0 {
			all[cellNumbers[i]] = append(all[cellNumbers[i]], m)
		}
	}
	all = slices.DeleteFunc(all, func(members cell) bool { return len(members) == 0 })
	for _, members := range all {
		members.sort()
	}
	return all
}

// readColumn returns a column of a Parquet file, converted value by value.
func readColumn[T any](file *parquet.File, column int, convert func(parquet.Value) T) ([]T, error) {
	all := make([]T, 0, file.NumRows())
	buffer := make([]parquet.Value, 1024)
	for _, group := range file.RowGroups() {
		reader := parquet.NewColumnChunkValueReader(group.ColumnChunks()[column])
		var err error
		for err == nil {
			var read int
			read, err = reader.ReadValues(buffer)
			for _, value := range buffer[:read] {
				all = append(all, convert(value))
			}
		}
		closeErr := reader.Close()
		if !errors.Is(err, io.EOF) || closeErr != nil {
			return nil, errors.Join(err, closeErr)
		}
	}
	return all, nil
}
