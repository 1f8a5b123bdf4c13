package differencing

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
)

// bytesPerContribution is the memory to allow for each contribution, outside the session: the release's own and those
// that it is compared with, each also in its stored and its sealed form, and the garbage of all these.
const bytesPerContribution = 250

// LimitFor returns the most contributions that a step with so many bytes of memory works with. 0 stands for any amount.
func LimitFor(memory int64) int {
	if memory == 0 {
		return MaxContributions
	}
	return int(min(memory/bytesPerContribution, MaxContributions))
}

// Collector gathers the contributions to a step's release, aggregate by aggregate.
type Collector struct {
	// Inputs has the step's tables, by the names that its lineage has for them.
	Inputs map[string]catalog.Relation
	// Key returns the key with which tombstones are made. It is called only for a release with restricted measures.
	Key func(context.Context) ([]byte, error)
	// Numbering identifies the load that has numbered the step's rows, if their people have no other key.
	Numbering string
	// Limit is the most contributions that are gathered.
	Limit int
	// CanGetMoreMemory is set while the step has only a share of the memory.
	CanGetMoreMemory bool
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
			if erasure.IsRowNumber(a.Subject) {
				m.Subject.Numbering = c.Numbering
			}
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
	if c.Obstacle != "" {
		return nil
	}
	err := c.addSets(ctx, session, a, compared, first)
	if c.GiveUpForMemory(err) {
		return nil
	}
	return err
}

// addSets gathers the contributions to the measures with the given indexes, which are in Measures from first on.
// It counts them beforehand, so that none are read if they are too many.
func (c *Collector) addSets(
	ctx context.Context, session *engine.Session, a Aggregate, measures []int, first int,
) error {
	size := int64(c.Len())
	for _, set := range a.Sets {
		counts, err := session.Ints(ctx, countSQL(set, measures))
		if err != nil {
			return err
		}
		size += counts[0]
	}
	if size > int64(c.Limit) {
		c.giveUp(c.BeyondLimit())
		return nil
	}
	for _, set := range a.Sets {
		if err := c.addSet(ctx, session, a.contributionsSQL(set, measures), first); err != nil {
			return err
		}
	}
	return nil
}

// BeyondLimit says of a release that it has more contributions than the Limit.
func (c *Collector) BeyondLimit() string {
	reason := "its values have over " + humanize.Comma(int64(c.Limit)) +
		" contributions, counting each person in each value"
	if c.Limit < MaxContributions {
		reason += ", which is all that `memory` allows"
	}
	return reason
}

// GiveUpForMemory reports whether an error is for want of memory. If so, nothing more is gathered, so that the step can
// still pass. A step that can get more memory does not give up, but fails, to run again.
func (c *Collector) GiveUpForMemory(err error) bool {
	if !errors.Is(err, engine.ErrMemory) || c.CanGetMoreMemory {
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
	var exported bytes.Buffer
	if err := session.ExportTo(ctx, selectSQL, &exported); err != nil {
		return err
	}
	file, err := parquet.OpenFile(bytes.NewReader(exported.Bytes()), int64(exported.Len()))
	if err != nil {
		return err
	}
	cellNumbers, numbersErr := readColumn(file, cellColumn, parquet.Value.Int64)
	hashedKeys, keysErr := readColumn(file, keysColumn, parquet.Value.Uint64)
	digestPerson := digester(key, c.Measures[first].Subject.Domain)
	people, peopleErr := readColumn(file, personColumn, func(v parquet.Value) uint64 {
		return digestPerson(v.ByteArray())
	})
	if err := errors.Join(numbersErr, keysErr, peopleErr); err != nil {
		return err
	}
	keys := digestKeys(key, cellNumbers, hashedKeys)
	for i := range c.Measures[first:] {
		members, err := readMembers(file, firstMeasureColumn+i*columnsPerMeasure, people)
		if err != nil {
			return err
		}
		c.series = append(c.series, newSeries(first+i, members, cellNumbers, keys))
	}
	return nil
}

// digester returns a function that gives the digest of a value. For a person's key, that is personOf their tombstone.
func digester(key []byte, domain string) func([]byte) uint64 {
	mac := hmac.New(sha256.New, key)
	prefix := []byte(domain + "\n")
	sum := make([]byte, sha256.Size)
	return func(value []byte) uint64 {
		mac.Reset()
		mac.Write(prefix)
		mac.Write(value)
		return binary.BigEndian.Uint64(mac.Sum(sum[:0]))
	}
}

// digestKeys returns the digest of each cell's keys, by the cell's number.
func digestKeys(key []byte, cellNumbers []int64, hashedKeys []uint64) []uint64 {
	if len(cellNumbers) == 0 {
		return nil
	}
	digest := digester(key, "cell")
	digests := make([]uint64, slices.Max(cellNumbers)+1)
	for row, number := range cellNumbers {
		if digests[number] == 0 {
			digests[number] = digest(binary.BigEndian.AppendUint64(nil, hashedKeys[row]))
		}
	}
	return digests
}

// readMembers reads the columns of one measure, which start at the given one.
func readMembers(file *parquet.File, column int, people []uint64) ([]member, error) {
	amounts, amountsErr := readColumn(file, column, parquet.Value.Double)
	rows, rowsErr := readColumn(file, column+1, parquet.Value.Uint32)
	values, valuesErr := readColumn(file, column+2, parquet.Value.Uint32)
	gross, grossErr := readColumn(file, column+3, parquet.Value.Double)
	if err := errors.Join(amountsErr, rowsErr, valuesErr, grossErr); err != nil {
		return nil, err
	}
	members := make([]member, len(people))
	for i := range members {
		members[i] = member{person: people[i], rows: rows[i], values: values[i]}
		members[i].setAmount(amounts[i], gross[i])
	}
	return members, nil
}

func (m *member) setAmount(amount, gross float64) {
	if math.IsNaN(amount) || math.IsInf(amount, 0) {
		m.amount = 1 // it is a contribution, and must equal itself
		return
	}
	if gross > math.Abs(amount) {
		m.gross = float32(min(gross, math.MaxFloat32))
	}
	// Anything less is what rounding has left of rows that cancel out.
	if math.Abs(amount) > m.rounding() {
		m.amount = amount
	}
}

// newSeries puts each member that has rows into the cell with its number, and keeps the cells that get any.
func newSeries(measure int, members []member, cellNumbers []int64, keys []uint64) series {
	sizes := make([]int, len(keys))
	for i, m := range members {
		if m.rows > 0 {
			sizes[cellNumbers[i]]++
		}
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
	s := series{measure: measure}
	for number, c := range all {
		if len(c) > 0 {
			c.sort()
			s.cells = append(s.cells, c)
			s.keys = append(s.keys, keys[number])
		}
	}
	return s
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
