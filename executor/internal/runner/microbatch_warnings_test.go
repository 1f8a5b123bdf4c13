package runner

import (
	"reflect"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/step"
)

func TestRunKeepsTheWarningsOfEarlierMicroBatches(t *testing.T) {
	ofSum := catalog.Violation{Rule: "dominance", Column: "sum", Message: "first"}
	ofMean := catalog.Violation{Rule: "dominance", Column: "mean", Message: "first"}
	ofMeanAgain := catalog.Violation{Rule: "dominance", Column: "mean", Message: "second"}
	total := addUp(
		step.Report{Status: step.OK, Warnings: []catalog.Violation{ofMean, ofSum}},
		step.Report{Status: step.OK, Warnings: []catalog.Violation{ofMeanAgain}},
	)
	if want := []catalog.Violation{ofMeanAgain, ofSum}; !reflect.DeepEqual(total.Warnings, want) {
		t.Errorf("got %+v, want %+v", total.Warnings, want)
	}
}
