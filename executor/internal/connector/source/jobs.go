package source

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-data/sluice/internal/fault"
)

var (
	// markerName matches the markers and logs that Hadoop, Spark and Delta leave beside their results.
	markerName = regexp.MustCompile(
		`^_(?:SUCCESS|(?:started|committed)_.*|(?:common_|spark_)?metadata|delta_log|logs)$|_\$folder\$$`,
	)
	// unfinishedName matches what a program is still writing, or has left behind when it died.
	unfinishedName = regexp.MustCompile(
		`^(?:_(?:temporary|temp|tmp|task_tmp|staging|impala_insert_staging|_magic)(?:[-._].*)?|~\$.*)$|` +
			`\.(?:_COPYING_|tmp|inprogress|crdownload)$`,
	)
)

// WithoutJobFiles removes from a glob's matches the files that are not results: jobs' markers and logs, and files that
// are still being written. A file stays if the pattern asks for its name. The notes list the removed files that may
// have had rows.
func WithoutJobFiles(pattern string, files []File) (kept []File, notes []string, err error) {
	if len(files) == 1 && !strings.ContainsAny(pattern, "*?[{") {
		return files, nil, nil
	}
	// In the output of a Hadoop or Spark job, any name that starts with _ is hidden.
	ofJob := slices.ContainsFunc(files, func(f File) bool { return strings.HasPrefix(path.Base(f.Name), "part-") })
	isLeftOut := func(name string) bool {
		return markerName.MatchString(name) || unfinishedName.MatchString(name) ||
			ofJob && strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	}
	asked := strings.Split(filepath.ToSlash(pattern), "/")
	var unfinished remarks
	for _, f := range files {
		names := strings.Split(f.Name, "/")
		at := slices.IndexFunc(
			names,
			func(name string) bool { return isLeftOut(name) && !asksFor(asked, name, isLeftOut) },
		)
		switch {
		case at < 0:
			kept = append(kept, f)
		case !markerName.MatchString(names[at]):
			unfinished.add(
				f.Name,
				"is left out, since its path marks it as unfinished or as a job's own; name it in the glob to load it",
			)
		}
	}
	if len(kept) == 0 {
		return nil, nil, fault.Invalidf(
			"%q matches only files that are unfinished or a job's own, such as those in _temporary; "+
				"wait for the job to end, or name them in the glob",
			pattern,
		)
	}
	return kept, unfinished.notes(), nil
}

// asksFor reports whether a part of the pattern matches a name by more than a wildcard, as _temporary, _* and *.tmp do.
func asksFor(parts []string, name string, isLeftOut func(string) bool) bool {
	return slices.ContainsFunc(parts, func(part string) bool {
		return part == name ||
			(isLeftOut(part) || strings.HasPrefix(part, "_")) && doublestar.MatchUnvalidated(part, name)
	})
}
