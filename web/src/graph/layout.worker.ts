// Nodes get their column from their zone, and dagre orders and places them within the columns.
import { Graph, graphlib, layout } from "@dagrejs/dagre";
import { card } from "./geometry";
import type { Layout, LayoutRequest } from "./scene";

const gap = { nodes: 28, edges: 10 };

/** Each node's longest way from the left within its band. An edge that closes a cycle does not count. */
function depthsOf(bandOf: string[], edges: LayoutRequest["edges"]): number[] {
  const inputs = Map.groupBy(
    edges.filter(([from, to]) => bandOf[from] === bandOf[to]),
    ([, to]) => to,
  );
  const depths = new Map<number, number>();
  function depth(node: number): number {
    if (!depths.has(node)) {
      depths.set(node, -1);
      depths.set(
        node,
        (inputs.get(node) ?? []).reduce((most, [from]) => Math.max(most, depth(from) + 1), 0),
      );
    }
    return depths.get(node) ?? 0;
  }
  return bandOf.map((_, node) => depth(node));
}

type Item = { y: number; height?: number };

/** dagre straightens edges at the cost of much empty space. This takes that out of a large graph, and keeps each column's order. */
function squeeze(columns: Item[][], height: number): number {
  const room = (item: Item) => (item.height ? item.height + gap.nodes : gap.edges);
  const tallest = Math.max(0, ...columns.map((items) => items.reduce((sum, item) => sum + room(item), 0)));
  const target = Math.max(1200, 1.15 * tallest);
  if (height <= target) return height;
  for (const items of columns) {
    let [top, bottom] = [0, target];
    for (const item of items.sort((a, b) => a.y - b.y)) {
      item.y = Math.max((item.y * target) / height, top + room(item) / 2);
      top = item.y + room(item) / 2;
    }
    for (const item of items.toReversed()) {
      item.y = Math.min(item.y, bottom - room(item) / 2);
      bottom = item.y - room(item) / 2;
    }
  }
  return target;
}

function arrange({ zones, nodes, edges }: LayoutRequest): Layout {
  const flows = new Graph();
  nodes.forEach((_, i) => flows.setNode(String(i)));
  for (const [from, to] of edges) flows.setEdge(String(from), String(to));
  const inLake = nodes.flatMap((node, i) => (node.kind === "external" ? [] : i));
  const fedByLake = new Set(inLake);
  for (const i of fedByLake) for (const next of flows.successors(String(i)) ?? []) fedByLake.add(Number(next));

  const bandOf = nodes.map(({ kind, zone }, i) =>
    kind === "external"
      ? fedByLake.has(i)
        ? "outside, downstream"
        : "outside"
      : kind === "table" || kind === "dropped"
        ? (zone ?? "")
        : `${kind}s`,
  );
  const depths = depthsOf(bandOf, edges);
  const bands: Layout["bands"] = [];
  let first = 0;
  for (const name of new Set([
    "outside",
    "sources",
    ...zones,
    ...bandOf.filter((_, i) => nodes[i]?.kind === "table"),
    "sinks",
    ...bandOf,
  ])) {
    const columns = depths.reduce((most, depth, i) => (bandOf[i] === name ? Math.max(most, depth + 1) : most), 0);
    if (columns > 0) bands.push({ name, first, columns });
    first += columns;
  }
  const columnOf = (i: number) => (bands.find((band) => band.name === bandOf[i])?.first ?? 0) + (depths[i] ?? 0);

  // With the ranker "none", dagre takes our columns as its ranks, and is ten times as fast. It keeps the odd ranks for edges' labels.
  const graph = new Graph().setGraph({ rankdir: "LR", ranker: "none", nodesep: gap.nodes, edgesep: gap.edges });
  const forward = edges.filter(([from, to]) => columnOf(to) > columnOf(from));
  nodes.forEach(({ height }, i) => graph.setNode(String(i), { width: card.width, height, rank: 2 * columnOf(i) }));
  for (const [from, to] of forward) graph.setEdge(String(from), String(to), {});
  if (nodes.length > 0) layout(graph);

  // Of dagre's points, every second one lies in a column, and the others between two.
  const crossings = ([from, to]: [number, number]) =>
    (graph.edge(String(from), String(to)).points as Item[]).slice(1, -1).filter((_, i) => i % 2 === 1);
  const columns = Array.from({ length: first }, (): Item[] => []);
  nodes.forEach((_, i) => columns[columnOf(i)]?.push(graph.node(String(i))));
  for (const edge of forward) crossings(edge).forEach((point, n) => columns[columnOf(edge[0]) + 1 + n]?.push(point));
  const height = squeeze(columns, graph.graph().height ?? 0);
  return {
    places: nodes.map(({ height }, i) => ({ column: columnOf(i), y: graph.node(String(i)).y - height / 2 })),
    routes: Object.fromEntries(forward.map((edge) => [edge.join(" "), crossings(edge).map((point) => point.y)])),
    bands,
    cycles: graphlib.alg.findCycles(flows).map((cycle) => cycle.map((i) => nodes[Number(i)]?.id ?? "")),
    height,
  };
}

addEventListener("message", (event: MessageEvent<LayoutRequest>) => postMessage(arrange(event.data)));
