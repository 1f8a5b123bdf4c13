// Package step takes one step of a pipeline along the only path that data can take:
//
//	plan -> gate -> stage -> measure -> gate -> commit
//
// # The protocol
//
// [Attempt.Step] first makes a [Plan], which reads no row of the lake's tables. (To find the columns of a source from
// outside, it samples files, or takes a micro-batch into memory.) The step's [Source] supplies its query and that
// query's lineage, from which the result's labels follow. The gate judges the plan. If it allows the step, and the
// step's inputs have changed since it last ran, the step is staged: an engine computes its rows, an anonymizer
// transforms them, and they are written as files that nothing points at. Rows that leave a protected area are not
// written yet, but kept where they cannot leak. The result is measured and scanned for personal data, and the gate
// judges again, now with those measurements. Only this second decision gives an approval. [Attempt.Finish] passes the
// approved versions of all the attempt's steps to lake.Commit, so they become current together or not at all.
//
// # The kinds
//
// Four interfaces hold what differs from step to step. Each is declared in the file of its name.
//
//   - A [Source] gives the rows. SQL and commands are here; files, databases and blobs are in the package load, and
//     streams in the package streaming.
//   - An engine computes them: DuckDB or Spark.
//   - An anonymizer leaves them as they are, masks them, or makes a measured release of them.
//   - A target receives them: a table, a view or a sink.
package step
