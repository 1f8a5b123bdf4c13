import { isMap, isSeq, LineCounter, parseDocument } from "yaml";
import type { Step } from "../api/types";

/** The outline of a text's steps, for the diagram. A step's inputs are the names in its SQL that look like a zone's tables. */
export function outlineOf(text: string, zones: string[]): (Step & { line: number })[] {
  const lineCounter = new LineCounter();
  const steps = parseDocument(text, { lineCounter }).get("steps");
  return (isSeq(steps) ? steps.items : []).flatMap((node) => {
    if (!isMap(node)) return [];
    const field = (key: string) => [node.get(key)].find((value) => typeof value === "string");
    const sink = field("sink");
    const to = (sink ? `sink.${sink}` : (field("to") ?? "")).toLowerCase();
    const code = (field("sql") ?? "")
      .replace(/'[^']*'|--.*/g, "")
      .replaceAll('"', "")
      .toLowerCase();
    const inputs = [...code.matchAll(/\b(\w+)\.\w+/g)].filter(([, zone]) => zones.includes(zone ?? "")).map(([name]) => name);
    return {
      name: field("name") ?? to,
      from: field("from"),
      inputs,
      to,
      area: field("area") === "protected" ? "protected" : "open",
      mode: field("mode") ?? "overwrite",
      anonymize: node.has("anonymize"),
      line: lineCounter.linePos(node.range?.[0] ?? 0).line,
    };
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
