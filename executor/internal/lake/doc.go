// Package lake holds the state of the tables: their entries in the catalog, their files and the keys that seal them.
// It has the only commit that changes a table.
//
// # The commit protocol
//
// A table's files are never changed, and the catalog says which of them are current. A writer reads the tables that
// it needs ([Lake.Tables]), which tells it their revisions. It writes its files under new names, where no reader looks
// ([Lake.BeginVersion] for a new version, [Lake.Rewrite] to take rows out of the existing ones). It has the [Gate]
// judge the result, which is the only way to get an [Approval]. Then it hands [Lake.Commit] one [Mutation] for each
// table. Commit applies them all in one catalog transaction, with their audit entries, on the condition that the
// tables, the labels of their inputs and the rules are still the ones that were judged. If another writer was faster,
// nothing is applied, the new files are deleted, and [Lake.Retry] starts the writer over. Files that a commit makes
// obsolete are deleted after it. So a crash at any point leaves the old state or the new one, and at worst files that
// nothing points at, which [Lake.Sweep] removes.
package lake
