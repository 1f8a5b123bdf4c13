package scan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
)

// graph has the flows between columns, and lets classes flow along them. A node is a column's id, or a junction.
type graph struct {
	arrows map[string][]arrow
	// feeders has the nodes whose arrows lead to each node.
	feeders map[string][]string
	// declared has the classes that each column has by itself, and labels all that it has once spread has run.
	declared, labels map[string]map[catalog.Class]label
}

// arrow leads to a node that values flow into. If it is coarse, they only may.
type arrow struct {
	to     string
	coarse bool
}

// label says how a column comes to have a class.
type label struct {
	// path has the ids of the columns that the class has passed, from the one that was given it to this one.
	path []string
	// reason says why the first of them has it, and holds what that seems to hold.
	reason, holds string
	coarse        bool
}

// junction returns the node through which all columns of a job's inputs flow into its coarse columns. It keeps the
// number of arrows linear.
func junction(job, dataset string) string { return junctionMark + job + dataset }

const junctionMark = "\x00"

func newGraph() graph {
	return graph{
		arrows:   map[string][]arrow{},
		feeders:  map[string][]string{},
		declared: map[string]map[catalog.Class]label{},
		labels:   map[string]map[catalog.Class]label{},
	}
}

func (g graph) addArrow(from, to string, coarse bool) {
	if from != to {
		g.arrows[from] = append(g.arrows[from], arrow{to, coarse})
		g.feeders[to] = append(g.feeders[to], from)
	}
}

// declare gives a column a class of its own. The first reason for a class holds.
func (g graph) declare(column string, class catalog.Class, reason, holds string) {
	setOnce(g.declared, column, class, label{path: []string{column}, reason: reason, holds: holds})
}

// setOnce stores a label unless there is one, and reports whether it did.
func setOnce(labels map[string]map[catalog.Class]label, node string, class catalog.Class, l label) bool {
	if _, exists := labels[node][class]; exists {
		return false
	}
	if labels[node] == nil {
		labels[node] = map[catalog.Class]label{}
	}
	labels[node][class] = l
	return true
}

// spread gives each column the classes of all columns that flow into it.
func (g graph) spread() {
	origins := map[catalog.Class][]string{}
	for _, column := range slices.Sorted(maps.Keys(g.declared)) {
		for class := range g.declared[column] {
			origins[class] = append(origins[class], column)
		}
	}
	for class, columns := range origins {
		g.spreadClass(class, columns)
	}
}

// spreadClass labels the columns that some origins reach. A path should tell the whole story and be certain. So it
// starts from the origins that are furthest upstream, and crosses a coarse arrow only where there is no other way.
func (g graph) spreadClass(class catalog.Class, origins []string) {
	downstream := g.exactlyDownstream(origins)
	var reached []string
	for _, isDownstream := range []bool{false, true} {
		var start []string
		for _, column := range origins {
			if downstream[column] == isDownstream && setOnce(g.labels, column, class, g.declared[column][class]) {
				start = append(start, column)
			}
		}
		reached = append(reached, g.follow(class, start, false)...)
	}
	g.follow(class, reached, true)
}

// exactlyDownstream returns the nodes that some others flow into, along arrows that are not coarse.
func (g graph) exactlyDownstream(start []string) map[string]bool {
	reached := map[string]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		for _, a := range g.arrows[queue[0]] {
			if !a.coarse && !reached[a.to] {
				reached[a.to] = true
				queue = append(queue, a.to)
			}
		}
	}
	return reached
}

// follow passes a class on from some nodes that have it, breadth first. It returns those, and all that it has labelled.
func (g graph) follow(class catalog.Class, queue []string, crossesCoarse bool) []string {
	for i := 0; i < len(queue); i++ {
		from := g.labels[queue[i]][class]
		for _, a := range g.arrows[queue[i]] {
			_, isLabelled := g.labels[a.to][class]
			if isLabelled || a.coarse && !crossesCoarse {
				continue
			}
			next := from
			next.coarse = from.coarse || a.coarse
			next.holds = cmp.Or(from.holds, g.declared[a.to][class].holds)
			if !strings.HasPrefix(a.to, junctionMark) {
				next.path = extended(from.path, a.to)
			}
			setOnce(g.labels, a.to, class, next)
			queue = append(queue, a.to)
		}
	}
	return queue
}

// originsOf returns the columns at which the restricted classes of a node start, sorted. A label has the path from
// only one of them.
func (g graph) originsOf(node string) (origins []contract.ScanOrigin) {
	seen := map[string]bool{node: true}
	for queue := []string{node}; len(queue) > 0; queue = queue[1:] {
		for class, l := range g.labels[queue[0]] {
			if class.Restricted() && slices.Equal(l.path, queue[:1]) {
				origins = append(origins, contract.ScanOrigin{Column: catalog.WithoutNamespace(queue[0]), Class: class})
			}
		}
		for _, feeder := range g.feeders[queue[0]] {
			if !seen[feeder] && len(g.labels[feeder]) > 0 {
				seen[feeder] = true
				queue = append(queue, feeder)
			}
		}
	}
	slices.SortFunc(origins, func(a, b contract.ScanOrigin) int {
		return cmp.Or(cmp.Compare(a.Column, b.Column), cmp.Compare(a.Class, b.Class))
	})
	return origins
}

// A path that is longer than maxPath has gap in place of its middle.
const (
	maxPath = 24
	gap     = "..."
)

func extended(path []string, next string) []string {
	if len(path) >= maxPath {
		path = slices.Concat(path[:maxPath/2], []string{gap}, path[maxPath/2+2:])
	}
	return append(slices.Clip(path), next)
}
