package stream

import (
	"reflect"
	"testing"

	"github.com/IBM/sarama"
)

func TestSaramaLayout(t *testing.T) {
	field, found := reflect.TypeFor[sarama.FetchResponseBlock]().FieldByName("recordsNextOffset")
	if !found || field.Type != reflect.TypeFor[*int64]() {
		t.Fatal("sarama no longer has the field that afterEmptyBatches reads")
	}
	if next := afterEmptyBatches(&sarama.FetchResponseBlock{}); next != 0 {
		t.Errorf("an empty response ends at %d, want 0", next)
	}
}
