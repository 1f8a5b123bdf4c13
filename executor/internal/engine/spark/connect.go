// Package spark runs a step on a Spark cluster, through Spark Connect.
package spark

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	// This import registers the protocol's messages. The library's client can neither interrupt a job nor observe one,
	// so the messages are used directly.
	_ "github.com/apache/spark-connect-go/spark/sql/utils"
	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/sluice-data/sluice/executor/internal/definition"
)

// object is a message of the protocol, in its JSON form.
type object = map[string]any

// settings fix everything that the rendered SQL relies on, whatever the cluster's defaults are.
var settings = map[string]string{
	"spark.sql.ansi.enabled":                         "true",
	"spark.sql.session.timeZone":                     "UTC",
	"spark.sql.timestampType":                        "TIMESTAMP_LTZ",
	"spark.sql.caseSensitive":                        "false",
	"spark.sql.decimalOperations.allowPrecisionLoss": "false",
	"spark.sql.variable.substitute":                  "false",
	"spark.sql.parser.escapedStringLiterals":         "false",
	"spark.sql.crossJoin.enabled":                    "true",
	"spark.sql.files.ignoreMissingFiles":             "false",
	"spark.sql.files.ignoreCorruptFiles":             "false",
	"spark.sql.parquet.outputTimestampType":          "TIMESTAMP_MICROS",
	"spark.sql.parquet.writeLegacyFormat":            "false",
	"spark.sql.parquet.fieldId.write.enabled":        "true",
	"spark.sql.parquet.fieldId.read.enabled":         "false",
	"spark.sql.parquet.datetimeRebaseModeInRead":     "CORRECTED",
	"spark.sql.parquet.datetimeRebaseModeInWrite":    "CORRECTED",
	"spark.sql.parquet.compression.codec":            "snappy",
	// Sluice never changes a file, and SeaweedFS fails Hadoop's check for changes.
	"fs.s3a.change.detection.mode": "none",
}

// Client is a session of a Spark Connect server.
type Client struct {
	conn    *grpc.ClientConn
	session string
}

// Connect begins a session.
func Connect(ctx context.Context, at definition.Spark, dir string) (*Client, error) {
	config, err := at.TLSConfig(dir, "spark")
	if err != nil {
		return nil, err
	}
	transport := insecure.NewCredentials()
	if config != nil {
		transport = credentials.NewTLS(config)
	}
	conn, err := grpc.NewClient(
		"passthrough:///"+at.Address,
		grpc.WithTransportCredentials(transport),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(128<<20)),
	)
	if err != nil {
		return nil, err
	}
	c := &Client{conn, uuid.NewString()}
	if err := c.configure(ctx, settings); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return c, nil
}

func (c *Client) configure(ctx context.Context, values map[string]string) error {
	var pairs []object
	for key, value := range values {
		pairs = append(pairs, object{"key": key, "value": value})
	}
	return explain(ctx, c.call(ctx, "Config", object{"operation": object{"set": object{"pairs": pairs}}}), false)
}

// Close ends the session, and any job that it still has.
func (c *Client) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	interruptErr := c.call(ctx, "Interrupt", object{"interruptType": "INTERRUPT_TYPE_ALL"})
	sessionErr := c.call(ctx, "ReleaseSession", object{})
	return errors.Join(interruptErr, sessionErr, c.conn.Close())
}

// message returns an empty message of the protocol. The blank import has registered every name.
func message(name string) proto.Message {
	known, _ := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("spark.connect." + name))
	return known.New().Interface()
}

const service = "/spark.connect.SparkConnectService/"

func (c *Client) request(ctx context.Context, method string, fields object) (context.Context, proto.Message, error) {
	fields["sessionId"] = c.session
	fields["userContext"] = object{"userId": "sluice"}
	fields["clientType"] = "sluice"
	if token := os.Getenv("SLUICE_SPARK_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	encoded, err := json.Marshal(fields)
	if err != nil {
		return ctx, nil, err
	}
	request := message(method + "Request")
	err = protojson.Unmarshal(encoded, request)
	return ctx, request, err
}

func (c *Client) call(ctx context.Context, method string, fields object) error {
	ctx, request, err := c.request(ctx, method, fields)
	if err != nil {
		return err
	}
	return c.conn.Invoke(ctx, service+method, request, message(method+"Response"))
}

// outcome is the result of a plan: its rows of integers, and the metrics that were observed while it ran.
type outcome struct {
	rows     [][]int64
	observed []int64
}

// execute runs a plan. The execution is not reattachable, so Spark ends it if this process dies.
func (c *Client) execute(ctx context.Context, plan object) (out outcome, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ctx, request, err := c.request(ctx, "ExecutePlan", object{"plan": plan})
	if err != nil {
		return out, err
	}
	stream, err := c.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, service+"ExecutePlan")
	if err != nil {
		return out, err
	}
	_ = stream.SendMsg(request) // RecvMsg reports the cause of a failure
	if err := stream.CloseSend(); err != nil {
		return out, err
	}
	for {
		response := message("ExecutePlanResponse")
		err := stream.RecvMsg(response)
		if errors.Is(err, io.EOF) {
			return out, nil
		}
		if err != nil {
			return out, err
		}
		if err := out.add(response); err != nil {
			return out, err
		}
	}
}

func (o *outcome) add(response proto.Message) error {
	var parsed struct {
		ArrowBatch      struct{ Data []byte }
		ObservedMetrics []struct {
			Values []struct {
				Long int64 `json:",string"`
			}
		}
	}
	encoded, err := protojson.Marshal(response)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(encoded, &parsed); err != nil {
		return err
	}
	for _, metrics := range parsed.ObservedMetrics {
		o.observed = nil
		for _, value := range metrics.Values {
			o.observed = append(o.observed, value.Long)
		}
	}
	if len(parsed.ArrowBatch.Data) == 0 {
		return nil
	}
	batches, err := ipc.NewReader(bytes.NewReader(parsed.ArrowBatch.Data))
	if err != nil {
		return err
	}
	defer batches.Release()
	for batches.Next() {
		batch := batches.RecordBatch()
		for i := range int(batch.NumRows()) {
			row := make([]int64, batch.NumCols())
			for j, column := range batch.Columns() {
				numbers, ok := column.(*array.Int64)
				if !ok {
					return errors.New("the cluster has sent something other than counts")
				}
				if numbers.IsValid(i) {
					row[j] = numbers.Value(i)
				}
			}
			o.rows = append(o.rows, row)
		}
	}
	return batches.Err()
}

func relationOf(sql string) object { return object{"sql": object{"query": sql}} }

// Run runs a statement in Spark's own dialect that gives no rows. It exists to compare Sluice with plain Spark.
func (c *Client) Run(ctx context.Context, sql string) error {
	_, err := c.execute(ctx, object{"root": relationOf(sql)})
	return explain(ctx, err, false)
}
