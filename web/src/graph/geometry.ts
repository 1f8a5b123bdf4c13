export type Point = { x: number; y: number };
export type Box = Point & { width: number; height: number };

/** Sizes in pixels, which graph.css agrees with. */
export const card = { width: 208, head: 50, row: 24, foot: 6, gap: 64 };
export const pitch = card.width + card.gap;

export const overlap = (a: Box, b: Box) => a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;

export function boxAround(points: Point[]): Box {
  const [xs, ys] = [points.map((p) => p.x), points.map((p) => p.y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

/** An SVG path that passes each point horizontally. */
export function curve(points: Point[]): string {
  return points
    .map((p, i) => {
      const before = points[i - 1];
      const middle = ((before?.x ?? 0) + p.x) / 2;
      return before ? `C${middle},${before.y} ${middle},${p.y} ${p.x},${p.y}` : `M${p.x},${p.y}`;
    })
    .join("");
}
