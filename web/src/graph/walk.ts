type Edge = { from: string; to: string };

/** All that lies one way from a node, with the node itself. */
export function reach(edges: Edge[], start: string, direction: "upstream" | "downstream"): Set<string> {
  const [near, far] = direction === "upstream" ? (["to", "from"] as const) : (["from", "to"] as const);
  const onward = Map.groupBy(edges, (edge) => edge[near]);
  const seen = new Set([start]);
  for (const id of seen) for (const edge of onward.get(id) ?? []) seen.add(edge[far]);
  return seen;
}

/** The edges that lead to a node or away from it, over any distance. */
export function through<E extends Edge>(edges: E[], id: string): E[] {
  const [up, down] = [reach(edges, id, "upstream"), reach(edges, id, "downstream")];
  return edges.filter((edge) => up.has(edge.to) || down.has(edge.from));
}
