package source

import (
	"database/sql"
	"fmt"
	"strings"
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
	otherForm

	temporalForms = dateForm | timestampForm | zonedForm | timeForm
	allForms      = otherForm - 1
)

// promotions gives the first type that holds all of a column's forms.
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

func (seen forms) promote(allowed forms) string {
	// One fraction that cannot be a thousand settles what the point means.
	if seen&fractionForm != 0 && allowed&fractionForm != 0 {
		allowed |= dottedForm
	}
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
		{fits("DOUBLE"), choose(`regexp_full_match(x, ' *-?[1-9]\d{0,2}\.\d{3} *')`, dottedForm, fractionForm)},
		{fits("DATE"), dateForm},
		{fits("TIMESTAMP"), timestampForm},
		{fits("TIMESTAMP WITH TIME ZONE"), zonedForm},
		{fits("TIME"), timeForm},
		{fits("BOOLEAN"), booleanForm},
		{blank("x"), 0},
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
	if err := in.inferFrom(in.sampleLimit()); err != nil || !in.Thorough {
		return err
	}
	return in.inferFrom("")
}

func (in *inspection) inferFrom(limit string) error {
	var open []int
	for i, c := range in.columns {
		if c.guess != 0 {
			open = append(open, i)
		}
	}
	if len(open) == 0 {
		return nil
	}
	rows := union(in.parts, func(p part) string { return in.selectTexts(p, open) })
	query := fmt.Sprintf(`SELECT i, bit_or(%s) FROM (SELECT unnest(range(%d)) AS i, unnest(texts) AS x FROM (FROM (%s)%s)) GROUP BY i`,
		formOfText(), len(open), rows, limit)
	err := in.each(query, func(rows *sql.Rows) error {
		var i int
		var seen forms
		if err := rows.Scan(&i, &seen); err != nil {
			return err
		}
		c := &in.columns[open[i]]
		c.dataType = seen.promote(c.guess)
		if seen&otherForm != 0 {
			c.guess = 0
		}
		return nil
	})
	if err != nil {
		return in.locate(err, limit, func(p part) string { return "FROM " + p.scan() })
	}
	return nil
}

// selectTexts gives each row as a list of the texts in the chosen columns.
func (in *inspection) selectTexts(p part, chosen []int) string {
	positions := p.positions()
	texts := make([]string, len(chosen))
	for i, index := range chosen {
		texts[i] = "NULL::VARCHAR"
		if position, present := positions[in.columns[index].key()]; present {
			texts[i] = alias(position)
		}
	}
	return "SELECT [" + strings.Join(texts, ", ") + "] AS texts FROM " + p.scan()
}
