package anonymize

import (
	"fmt"
	"testing"
)

const folding = "k: 3, aggregate: {by: [zip], small_groups: other, measures: {%s}}"

func TestTheRemainderIsMeasuredOnItsOwnRows(t *testing.T) {
	o := release(
		fmt.Sprintf(
			folding,
			`a: count(*), b: count(distinct id), c: sum(pay), d: avg(pay), e: median(pay), f: `+
				`"quantile(pay, 0.25)", g: count(distinct zip)`,
		),
		"id, zip, pay",
		"(1,'other',1), (2,'other',1), (3,'other',1), (1,NULL,2), (2,NULL,2), (3,NULL,2), (4,'a',10), (5,'a',20), "+
			"(5,'b',30), (6,'c',100)",
	).want(t, `"other",3,3,3,1,1,1,1,false`, "null,3,3,6,2,2,2,null,false", "null,4,3,160,40,25,17.5,3,true")
	if m := o.measured; m.WithheldRows != 0 || m.FoldedRows != 4 || m.SmallestGroup != 3 || m.Groups != 3 ||
		o.report.Loss < 0.399 ||
		o.report.Loss > 0.401 {
		t.Errorf("measured %+v, with a loss of %v", *m.Anonymity, o.report.Loss)
	}
	if last := o.output.Columns[8]; last.Name != "is_other" || last.Type != "BOOLEAN" || last.Restricted() {
		t.Errorf("got %+v", last)
	}
}

func TestTheRemainderMeetsK(t *testing.T) {
	const large = "(1,10), (2,10), (3,10), (4,10), (1,20), (2,20), (3,20)"
	block := fmt.Sprintf(folding, "n: count(*)")
	release(block, "id, zip", large).want(t, "10,4,false", "20,3,false")
	// Three small groups, and only two people.
	release(block, "id, zip", large+", (8,30), (8,40), (9,50)").want(t, "10,4,false", "null,6,true")
	release(block, "id, zip", large+", (NULL,30)").want(t, "10,4,false", "null,4,true")
	if m := release(block, "id, zip", "(1,10), (2,20)").want(t).measured; m.WithheldRows != 2 || m.FoldedRows != 0 {
		t.Errorf("measured %+v", *m.Anonymity)
	}
	release(fmt.Sprintf(folding, "n: sum(pay)"), "id, zip, pay", "(1,[1],5), (2,[2],5), (3,[3],NULL)").want(
		t,
		"null,null,true",
	)
}

func TestWhereFoldingIsRefused(t *testing.T) {
	s := release(fmt.Sprintf(folding, "Is_Other: count(*)"), "id, zip", "(1,10)")
	s.wantRefusal(t, "has one already")
	s.block = "aggregate: {small_groups: other, measures: {n: count(*)}}"
	s.wantRefusal(t, "without `by`")
	s.block, s.release = fmt.Sprintf(folding, "n: count(*)"), false
	s.wantRefusal(t, "a protected target")
}
