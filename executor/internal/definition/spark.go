package definition

import "net"

// Spark says where a Spark Connect server is.
type Spark struct {
	Address string
	Transport
	// Default is set if it runs all steps that it can.
	Default bool
}

func (b *builder) setSpark(root *node) {
	n := root.get("spark")
	s := Spark{
		Address:   n.get("address").text(),
		Transport: b.transport(n),
		Default:   root.get("engine").text() == "spark",
	}
	_, _, malformed := net.SplitHostPort(s.Address)
	switch {
	case n == nil && s.Default:
		b.add(root.get("engine").at, needsSpark)
	case n == nil || n.flawed:
	case malformed != nil:
		b.add(n.at, "write spark's address as HOST:PORT, such as spark:15002")
	}
	b.project.Spark = s
}

const needsSpark = "`engine: spark` needs a server; add `spark: {address: HOST:15002}` to sluice.yaml"

// chooseEngine leaves to the embedded engine what has to pass through this process anyway.
func (b *builder) chooseEngine(step *Step, chosen *node) {
	able := step.SQL != "" && !step.Streamed && step.Sink == nil && step.Mode != "view"
	switch step.OnSpark = able && (chosen.text() == "spark" || chosen == nil && b.project.Spark.Default); {
	case chosen.text() != "spark":
		step.SparkByDefault = step.OnSpark
	case !able:
		b.add(
			chosen.at,
			"Spark runs batch steps from sql to a table, and no loads, commands, streams, views or sinks; remove `engine`",
		)
	case b.project.Spark.Address == "":
		b.add(chosen.at, needsSpark)
	}
}
