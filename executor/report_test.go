package executor

import (
	"reflect"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/executor/internal/step"
)

func TestThePublicReportsHaveEveryStoredField(t *testing.T) {
	var run runner.Report
	fillFields(&run)
	wantFieldsOf(t, run, newReport(run))

	var one step.Report
	fillFields(&one)
	wantFieldsOf(t, one, newStepReport(one))
}

// fillFields gives each field of a struct a value other than its zero, except an interface.
func fillFields(pointer any) {
	for _, field := range reflect.ValueOf(pointer).Elem().Fields() {
		switch field.Kind() {
		case reflect.String:
			field.SetString("x")
		case reflect.Bool:
			field.SetBool(true)
		case reflect.Int64:
			field.SetInt(1)
		case reflect.Float64:
			field.SetFloat(1)
		case reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case reflect.Struct:
			field.Set(reflect.ValueOf(time.Now()))
		}
	}
}

func wantFieldsOf(t *testing.T, stored, public any) {
	t.Helper()
	for field := range reflect.TypeOf(stored).Fields() {
		if field.Tag.Get("json") == "-" {
			continue
		}
		same, found := reflect.TypeOf(public).FieldByName(field.Name)
		if !found || same.Tag != field.Tag || reflect.ValueOf(public).FieldByName(field.Name).IsZero() {
			t.Errorf("%T does not carry over the field %s, with its tag", public, field.Name)
		}
	}
}
