import { isMap, isSeq, LineCounter, parseDocument } from "yaml";

/** The line on which each of a text's steps and outputs begins, under its name, or else its table. */
export function stepLines(text: string): { name: string; line: number }[] {
  const lineCounter = new LineCounter();
  const steps = parseDocument(text, { lineCounter }).get("steps");
  const itemsOf = (list: unknown) => (isSeq(list) ? list.items : []);
  const nodes = itemsOf(steps).flatMap((step) => [step, ...itemsOf(isMap(step) && step.get("outputs"))]);
  return nodes.flatMap((node) => {
    if (!isMap(node)) return [];
    const field = (key: string) => [node.get(key)].find((value) => typeof value === "string");
    const sink = field("sink");
    const to = (sink ? `sink.${sink}` : (field("to") ?? "")).toLowerCase();
    return { name: field("name") ?? to, line: lineCounter.linePos(node.range?.[0] ?? 0).line };
  });
}

/** Adds a step, and keeps the text's comments. */
export function withStep(text: string, step: Record<string, unknown>): string {
  const document = parseDocument(text);
  if (document.errors[0] || !(document.contents === null || isMap(document.contents)))
    throw new Error("The text is not a valid pipeline; mend it first.");
  if (!isSeq(document.get("steps"))) document.set("steps", document.createNode([]));
  const steps = document.get("steps");
  if (isSeq(steps)) {
    steps.flow = false;
    steps.add(document.createNode(step));
  }
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
