package source

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/source/dialect"
)

// remarks gathers who shares a remark, so that a glob or a wide table gets one note.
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
			notes = append(notes, fmt.Sprintf("each of %s and %d more %s", strings.Join(subjects[:named], ", "), n-named, remark))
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
	for _, c := range in.columns {
		remark := c.remark
		switch n := c.notation; {
		case n.date != "":
			if in.learnt.DateFormats[c.key()] = n.date; n.date != in.DateFormats[c.key()] {
				remark = "is read as dates in the format " + n.date
			}
		case n.thousands != "":
			in.learnt.Thousands = n.thousands
			remark = fmt.Sprintf("is read as numbers like 1%s234%s5", n.thousands, n.decimal)
		case n.decimal == "," && in.Decimal == "":
			remark = "is read with a decimal comma"
		case n.decimal == ".":
			remark = "is read as numbers, with −1.5, (1.5) and 1.5- as negative"
		case c.fixed || c.dataType != textType || remark != "":
		case c.seen&(otherForm|spelledForm) != 0 && c.seen&(fractionForm|dateForm|timestampForm) != 0:
			remark = "stays text, since only some of its values are numbers or dates; declare its " + dialect.Fix("type") + " to find the others"
		case c.seen&otherForm != 0:
		case c.seen&nullForm != 0 && c.seen != nullForm:
			remark = "stays text, since it has marks like n/a or - among its numbers or dates; list them in " + dialect.Fix("nulls") + " to read them as NULL"
		}
		if remark != "" {
			columns.add(strconv.Quote(c.name), remark)
		}
	}
	return append(in.fileRemarks.notes(), columns.notes()...)
}
