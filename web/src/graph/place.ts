import { useMemo } from "preact/hooks";
import { useLoad, type Loaded } from "../api/hooks";
import { boxAround, card, curve, pitch, type Box, type Point } from "./geometry";
import { heightOf, type Card, type Layout, type LayoutRequest, type Link, type Scene } from "./scene";

export type PlacedCard = Card & Box & { cyclic: boolean };
export type PlacedLink = Link & { path: string; box: Box; end: Point; cyclic: boolean };
export type Placed = Pick<Layout, "bands" | "cycles" | "height"> & { cards: PlacedCard[]; links: PlacedLink[]; width: number };

function arrange(request: LayoutRequest, signal: AbortSignal): Promise<Layout> {
  const worker = new Worker(LAYOUT_WORKER);
  return new Promise<Layout>((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
    worker.onmessage = (event: MessageEvent<Layout>) => resolve(event.data);
    worker.onerror = () => reject(new Error("The graph could not be laid out. Limit its depth, or start from one table."));
    worker.postMessage(request);
  }).finally(() => worker.terminate());
}

function requestFor({ cards, links, zones }: Scene): LayoutRequest {
  const index = new Map(cards.map((c, i) => [c.id, i]));
  const edges = new Map(
    links.map((link): [string, [number, number]] => [
      `${index.get(link.from)} ${index.get(link.to)}`,
      [index.get(link.from) ?? 0, index.get(link.to) ?? 0],
    ]),
  );
  return { zones, nodes: cards.map((c) => ({ id: c.id, kind: c.kind, zone: c.zone, height: heightOf(c) })), edges: [...edges.values()] };
}

function portOf(c: PlacedCard, row: string | undefined): number {
  const at = c.rows.findIndex((r) => r.id === row);
  return c.y + (at < 0 ? card.head / 2 : card.head + (at + 0.5) * card.row);
}

function place(scene: Scene, layout: Layout): Placed {
  const cycleOf = new Map(layout.cycles.flatMap((cycle) => cycle.map((id) => [id, cycle])));
  const cards = scene.cards.map((c, i) => ({
    ...c,
    x: (layout.places[i]?.column ?? 0) * pitch + card.gap / 2,
    y: layout.places[i]?.y ?? 0,
    width: card.width,
    height: heightOf(c),
    cyclic: cycleOf.has(c.id),
  }));
  const index = new Map(cards.map((c, i) => [c.id, i]));
  const links = scene.links.flatMap((link): PlacedLink[] => {
    const [i = -1, j = -1] = [index.get(link.from), index.get(link.to)];
    const [from, to] = [cards[i], cards[j]];
    if (!from || !to) return [];
    const [start, end] = [
      { x: from.x + card.width, y: portOf(from, link.fromRow) },
      { x: to.x, y: portOf(to, link.toRow) },
    ];
    const cyclic = cycleOf.has(from.id) && cycleOf.get(from.id) === cycleOf.get(to.id);
    if (to.x <= from.x) {
      const under = Math.max(from.y + from.height, to.y + to.height) + 14;
      const path = `M${start.x},${start.y}C${start.x + 32},${start.y} ${start.x + 32},${under} ${start.x},${under}H${end.x}C${end.x - 32},${under} ${end.x - 32},${end.y} ${end.x},${end.y}`;
      return [{ ...link, path, end, cyclic, box: boxAround([start, end, { x: end.x, y: under }]) }];
    }
    // Links between columns share their tables' route, side by side.
    const shift = Math.max(-9, Math.min(9, (start.y - from.y - from.height / 2) / 8));
    const via = (layout.routes[`${i} ${j}`] ?? []).flatMap((y, n) =>
      [0, card.width].map((dx) => ({ x: from.x + (n + 1) * pitch + dx, y: y + shift })),
    );
    const points = [start, ...via, end];
    return [{ ...link, path: curve(points), end, cyclic, box: boxAround(points) }];
  });
  return { ...layout, cards, links, width: layout.bands.reduce((sum, band) => sum + band.columns, 0) * pitch };
}

/** Lays a scene out off the main thread, and again only when its shape changes. The last picture stays meanwhile. */
export function usePlaced(scene: Scene | undefined): Loaded<Placed> {
  const request = useMemo(() => scene && requestFor(scene), [scene]);
  const key = useMemo(() => (request ? JSON.stringify(request) : null), [request]);
  const arranged = useLoad(key, async (signal) => scene && request && { scene, layout: await arrange(request, signal) }, { keep: true });
  const shown = arranged.loading ? arranged.data?.scene : scene;
  const layout = arranged.data?.layout;
  return { ...arranged, data: useMemo(() => shown && layout && place(shown, layout), [shown, layout]) };
}
