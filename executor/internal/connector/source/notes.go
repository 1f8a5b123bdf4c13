package source

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
)

// remarks groups files or columns by the remark about them, so that a glob or a wide table gets one note for each
// remark.
type remarks struct {
	order    []string
	subjects map[string][]string
}

func (r *remarks) add(subject, remark string) {
	if r.subjects == nil {
		r.subjects = map[string][]string{}
	}
	if r.subjects[remark] == nil {
		r.order = append(r.order, remark)
	}
	r.subjects[remark] = append(r.subjects[remark], subject)
}

func (r *remarks) notes() (notes []string) {
	const most, named = 30, 8
	for _, remark := range r.order[:min(len(r.order), most)] {
		subjects := r.subjects[remark]
		switch n := len(subjects); {
		case n == 1:
			notes = append(notes, subjects[0]+" "+remark)
		case n <= named:
			notes = append(notes, "each of "+strings.Join(subjects, ", ")+" "+remark)
		default:
			notes = append(
				notes,
				fmt.Sprintf("each of %s and %d more %s", strings.Join(subjects[:named], ", "), n-named, remark),
			)
		}
	}
	if len(r.order) > most {
		notes = append(notes, fmt.Sprintf("%d more guesses like these were made", len(r.order)-most))
	}
	return notes
}

func (in *inspection) noteFile(f File, remarks ...string) {
	for _, remark := range remarks {
		in.fileRemarks.add(f.Name, remark)
	}
}

// report returns the notes on all guesses, and adds the columns' notations to what was learnt.
func (in *inspection) report() []string {
	var columns remarks
	in.learnt.DateFormats = map[string]string{}
	alike := map[string]int{}
	for _, c := range in.columns {
		alike[strings.TrimSpace(c.key())]++
	}
	for _, c := range in.columns {
		remark := c.remark
		switch n := c.notation; {
		case n.date != "":
			in.learnt.DateFormats[c.key()] = n.date
			if n.date != in.DateFormats[c.key()] {
				remark = "is read as dates in the format " + n.date
			}
		case n.thousands != "":
			in.learnt.Thousands = n.thousands
			remark = fmt.Sprintf("is read as numbers like 1%s234%s5", n.thousands, n.decimal)
		case n.decimal == "," && in.Decimal == "":
			remark = "is read with a decimal comma"
		case n.decimal == ".":
			remark = "is read as numbers, with −1.5, (1.5) and 1.5- as negative"
		case c.cells&grid.Duration != 0 && c.takes(integerForm):
			remark = "has durations, which are read as numbers of days"
		case c.fixed || c.dataType != textType || remark != "":
		case c.cells&grid.Duration != 0:
			remark = "has durations, which are kept as text like 36:30:00; SQL can cast that to INTERVAL, " +
				"and with double as its " + dialect.Fix("type") + " they are days"
		case c.seen&textForms == amountForm:
			remark = "stays text, since it has amounts with a currency sign; declare its " + dialect.Fix("type") +
				" as a number to read them without the sign"
		case c.seen&textForms == percentForm:
			remark = "stays text, since it has numbers with a percent sign; a SQL step can take that off"
		case c.seen&(textForms|localizedForm) != 0 && c.seen&(fractionForm|dateForm|timestampForm|amountForm) != 0:
			remark = "stays text, since only some of its values are numbers or dates; declare its " +
				dialect.Fix("type") + " to find the others"
		case c.seen&textForms != 0:
		case c.seen&nullForm != 0 && c.seen != nullForm:
			remark = "stays text, since it has marks like n/a or - among its numbers or dates; list them in " +
				dialect.Fix("nulls") + " to read them as NULL"
		}
		if remark != "" {
			columns.add(strconv.Quote(c.name), remark)
		}
		if c.trait.Currency != "" {
			columns.add(strconv.Quote(c.name), "is read without its currency sign")
		}
		if trimmed := strings.ToLower(strings.TrimSpace(c.name)); alike[trimmed] > 1 && trimmed != c.key() {
			columns.add(strconv.Quote(c.name), "is a column of its own, though only spaces tell its name from another")
		}
	}
	return append(in.fileRemarks.notes(), columns.notes()...)
}
