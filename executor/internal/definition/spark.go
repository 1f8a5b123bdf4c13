package definition

import "net"

// Spark says where a Spark Connect server is.
type Spark struct {
	Address string
	Transport
	// Default is set if Spark runs every step that it can, unless the step says otherwise.
	Default bool
}

func (b *builder) setSpark(root *node) {
	n := root.get("spark")
	s := Spark{
		Address:   n.get("address").text(),
		Transport: b.transport(n),
		Default:   root.get("engine").text() == "spark",
	}
	_, _, addressErr := net.SplitHostPort(s.Address)
	switch {
	case n == nil && s.Default:
		b.add(root.get("engine").at, needsSpark)
	case n == nil || n.invalid:
	case addressErr != nil:
		b.add(n.at, "write spark's address as HOST:PORT, such as spark:15002")
	}
	b.project.Spark = s
}

const needsSpark = "`engine: spark` needs a server; add `spark: {address: HOST:15002}` to sluice.yaml"

// chooseEngine decides whether a step runs on Spark. Steps whose data must pass through this process anyway stay on the
// embedded engine.
func (b *builder) chooseEngine(step *Step, chosen *node) {
	canUseSpark := step.SQL != "" && !step.Streamed && step.Sink == nil && step.Mode != "view"
	isPlainMerge := !step.KeepsHistory() && !step.Merge.Deletes()
	isWanted := chosen.text() == "spark" || chosen == nil && b.project.Spark.Default
	step.OnSpark = canUseSpark && isPlainMerge && isWanted
	switch {
	case chosen.text() != "spark":
		step.SparkByDefault = step.OnSpark
	case !canUseSpark:
		b.add(
			chosen.at,
			"Spark runs batch steps from sql to a table, and no loads, commands, streams, views or sinks; "+
				"remove `engine`",
		)
	case !isPlainMerge:
		b.add(chosen.at, "Spark keeps no history, and deletes no rows in a merge; remove `engine`")
	case b.project.Spark.Address == "":
		b.add(chosen.at, needsSpark)
	}
}
