package spark

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sluice-data/sluice/executor/internal/engine/spark/render"
	"github.com/sluice-data/sluice/internal/fault"
)

// classPattern matches an error's class at the start of its message. A class further on might come from a value.
var classPattern = regexp.MustCompile(`^\[([A-Z_0-9.]{3,80})\]`)

// advice pairs the messages that the rendered SQL raises with their fixes. They are raised on the cluster and come back
// only as text. A false match can change nothing but the wording of a failure.
var advice = [][2]string{
	{render.NotConverted, "use try_cast, which gives NULL for such values, or a wider type"},
	{render.Ambiguous, "spell numbers plainly, and times as in ISO 8601, or give the step `engine: duckdb`"},
	{render.ManyRows, "aggregate it, or filter it to one row"},
}

var dataClasses = map[string]string{
	"DIVIDE_BY_ZERO":               "a number was divided by zero",
	"REMAINDER_BY_ZERO":            "a number was divided by zero",
	"USER_RAISED_EXCEPTION":        "error() was called",
	"ARITHMETIC_OVERFLOW":          "a result is out of range",
	"BINARY_ARITHMETIC_OVERFLOW":   "a result is out of range",
	"NUMERIC_VALUE_OUT_OF_RANGE":   "a result is out of range",
	"CAST_OVERFLOW":                "a result is out of range",
	"DATETIME_FIELD_OUT_OF_BOUNDS": "a date does not exist",
}

// explain turns Spark's error into one that is safe to show. It never wraps the original.
func explain(ctx context.Context, err error, protected bool) error {
	reported, fromSpark := status.FromError(err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !fromSpark:
		return err
	case reported.Code() == codes.Unavailable:
		return fmt.Errorf(
			"the Spark Connect server cannot be reached (%s); check `spark` in the definition, and that it is up",
			reported.Message(),
		)
	case reported.Code() == codes.Unauthenticated:
		return fault.Invalidf("the Spark Connect server refuses the token; set SLUICE_SPARK_TOKEN")
	}
	for _, known := range advice {
		if strings.Contains(reported.Message(), known[0]) {
			return fault.New(fault.Data, "%s; %s", known[0], known[1])
		}
	}
	class, kind := "an error", fault.Failed
	if match := classPattern.FindStringSubmatch(reported.Message()); match != nil {
		class = match[1]
	}
	family, _, _ := strings.Cut(class, ".")
	if dataClasses[family] != "" {
		kind = fault.Data
	}
	switch first, _, _ := strings.Cut(reported.Message(), "\n"); {
	case family == "PATH_NOT_FOUND" || family == "FAILED_READ_FILE":
		return fmt.Errorf(
			"a data file cannot be read on Spark (%s); every node must reach the lake under the same path, "+
				"and the files must be intact",
			class,
		)
	case protected:
		return fault.New(
			kind,
			"Spark reports %s: %s (its own message is withheld, since it may quote protected values)",
			class,
			cmp.Or(dataClasses[family], "see its log"),
		)
	default:
		return fault.New(kind, "Spark reports: %s", first)
	}
}
