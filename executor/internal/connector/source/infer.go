package source

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
)

// forms is a set of the ways in which the texts of a column are written.
type forms int

const (
	integerForm     forms = 1 << iota
	longIntegerForm       // too long for a DOUBLE
	fractionForm
	dottedForm // such as 1.234, which some countries read as a thousand
	dateForm
	timestampForm
	zonedForm
	timeForm
	booleanForm
	localizedForm // perhaps a number or a date, in a notation other than DuckDB's
	nullForm      // such as n/a
	amountForm    // such as £5
	percentForm
	otherForm

	temporalForms = dateForm | timestampForm | zonedForm | timeForm
	allForms      = localizedForm - 1
	// No notation makes a number or a date of these.
	textForms = amountForm | percentForm | otherForm
)

// promotions lists the types that text can become, with the forms that each holds. The first that fits wins.
var promotions = []struct {
	holds    forms
	dataType string
}{
	{integerForm | longIntegerForm, "BIGINT"},
	{integerForm | fractionForm | dottedForm, "DOUBLE"},
	{dateForm, "DATE"},
	{dateForm | timestampForm, "TIMESTAMP"},
	{zonedForm, "TIMESTAMP WITH TIME ZONE"},
	{timeForm, "TIME"},
	{booleanForm, "BOOLEAN"},
}

// promote returns the type for a column with these forms, using only the allowed ones.
func (seen forms) promote(allowed forms) string {
	for _, p := range promotions {
		if seen != 0 && seen&^(p.holds&allowed) == 0 {
			return p.dataType
		}
	}
	return textType
}

// formOfText is the SQL for the form of the text x.
func formOfText() string {
	fits := func(dataType string) string {
		return spellings[dataType].fits("x", "TRY_CAST(x AS "+dataType+")", false)
	}
	choose := func(condition string, then, otherwise forms) string {
		return fmt.Sprintf("if(%s, %d, %d)", condition, then, otherwise)
	}
	var cases strings.Builder
	for _, c := range [][2]any{
		{fits("BIGINT"), choose(`regexp_matches(x, '\d{16}')`, longIntegerForm, integerForm)},
		{fits("DOUBLE"), choose(matches("x", dottedPattern), dottedForm, fractionForm)},
		{fits("DATE"), dateForm},
		{fits("TIMESTAMP"), timestampForm},
		{fits("TIMESTAMP WITH TIME ZONE"), zonedForm},
		{fits("TIME"), timeForm},
		{fits("BOOLEAN"), booleanForm},
		{blank("x"), 0},
		{matches("x", localizedPattern), localizedForm},
		{matches("trim(x)", grid.NullPattern), nullForm},
		{matches("x", amountPattern), amountForm},
		{matches("x", percentPattern), percentForm},
	} {
		fmt.Fprintf(&cases, "WHEN %v THEN %v ", c[0], c[1])
	}
	return fmt.Sprintf("CASE %sELSE %d END", &cases, otherForm)
}

// sampleLimit bounds the cells of a sample, so that a wide file is as quick as a narrow one.
func (in *inspection) sampleLimit() string {
	return fmt.Sprintf(" LIMIT %d", min(max(100_000/len(in.columns), 100), 10_000))
}

func (in *inspection) inferTypes() error {
	err := in.inferFrom(in.sampleLimit())
	if errors.Is(err, errUnsettled) || err == nil && in.Thorough {
		return in.inferFrom("")
	}
	return err
}

// inferFrom infers the columns' types from the rows within a LIMIT clause, or from all rows if limit is "". It finds
// the forms as they are written, chooses notations, and then finds the forms under those notations.
func (in *inspection) inferFrom(limit string) error {
	open := in.columnsWhere(func(c *column) bool {
		if c.guess != 0 && !c.notationDeclared {
			c.notation = notation{}
			c.remark = ""
		}
		c.unexpected = noSurprise
		return c.guess != 0
	})
	if err := in.findForms(open, limit); err != nil {
		return err
	}
	if err := in.findCurrencies(limit); err != nil {
		return err
	}
	open = slices.DeleteFunc(open, func(i int) bool { return in.columns[i].notationDeclared })
	doubtful := in.columnsWhere(func(c *column) bool {
		if c.guess == 0 || c.notationDeclared {
			return false
		}
		// Candidates that the sample has ruled out are not tried again.
		if len(c.candidates) == 0 || c.fixed {
			c.candidates = in.candidates(*c)
		}
		return len(c.candidates) > 0
	})
	var tallies map[int]tally
	var err error
	if len(doubtful) > 0 {
		if tallies, err = in.tallies(doubtful, limit); err != nil {
			return in.unreadable(err, limit)
		}
	}
	if err := in.chooseNotations(open, tallies, limit == ""); err != nil {
		return err
	}
	if err := in.promote(open, limit); err != nil {
		return err
	}
	if limit != "" {
		in.watchEmpty()
	}
	return in.detectCodes(limit)
}

// promote gives the columns the types of their forms.
func (in *inspection) promote(open []int, limit string) error {
	normalized := slices.DeleteFunc(
		slices.Clone(open),
		func(i int) bool { return in.columns[i].fixed || in.columns[i].notation == notation{} },
	)
	if err := in.findForms(normalized, limit); err != nil {
		return err
	}
	for i := range in.columns {
		c := &in.columns[i]
		if c.fixed || c.guess == 0 {
			continue
		}
		c.dataType = c.seen.promote(c.guess)
		switch {
		case c.dataType != textType:
		case c.notationDeclared || c.notation.date != "" && c.notation.date == in.DateFormat:
			// The column must hold dates. tryReading will report the value that is not one.
			in.mustTry = true
			c.dataType = (c.seen & c.guess & temporalForms).promote(c.guess)
			if c.dataType == textType {
				c.dataType = "DATE"
			}
		case c.seen&textForms != 0:
			c.notation = notation{}
			c.guess = 0
		default:
			c.notation = notation{}
		}
	}
	return nil
}

func (in *inspection) columnsWhere(holds func(*column) bool) (chosen []int) {
	for i := range in.columns {
		if holds(&in.columns[i]) {
			chosen = append(chosen, i)
		}
	}
	return chosen
}

// findForms sets the seen forms of the chosen columns.
func (in *inspection) findForms(chosen []int, limit string) error {
	if len(chosen) == 0 {
		return nil
	}
	query := fmt.Sprintf("SELECT i, bit_or(%s) FROM (%s) GROUP BY i", formOfText(), in.texts(chosen, limit))
	err := in.each(query, func(rows *sql.Rows) error {
		var i int
		var seen forms
		err := rows.Scan(&i, &seen)
		in.columns[chosen[i]].seen = seen
		return err
	})
	if err != nil {
		return in.unreadable(err, limit)
	}
	return nil
}

// unreadable explains the failure of a query over the files.
func (in *inspection) unreadable(failure error, limit string) error {
	return in.locate(failure, limit, func(p part) string { return "FROM " + p.scan() })
}

// texts selects each text x of the chosen columns, with the column's place i among them.
func (in *inspection) texts(chosen []int, limit string) string {
	rows := union(in.parts, func(p part) string {
		positions := p.positions()
		texts := make([]string, len(chosen))
		for i, index := range chosen {
			texts[i] = "NULL::VARCHAR"
			if position, present := positions[in.columns[index].key()]; present {
				texts[i] = in.text(in.columns[index], p.inputs[position], alias(position))
			}
		}
		return "SELECT [" + strings.Join(texts, ", ") + "] AS texts FROM " + p.scan()
	})
	return fmt.Sprintf("SELECT unnest(range(%d)) AS i, unnest(texts) AS x FROM (FROM (%s)%s)", len(chosen), rows, limit)
}
