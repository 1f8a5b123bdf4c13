import type { Completion, CompletionContext } from "@codemirror/autocomplete";
import { yaml, yamlLanguage } from "@codemirror/lang-yaml";

export type Schema = {
  $ref?: string;
  $defs?: Record<string, Schema>;
  description?: string;
  enum?: unknown[];
  type?: string | string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  then?: Schema;
};

/** The keys that lead to the end of a text, by indentation and by open braces. The text is being typed, so it need not parse. */
function keysBefore(text: string): string[] {
  const lines = text.split("\n");
  const last = lines.pop() ?? "";
  const indentOf = (line: string) => /^[\s-]*/.exec(line)?.[0].length ?? 0;
  const keys: string[] = [];
  let indent = indentOf(last);
  for (const line of lines.toReversed()) {
    const key = /^[\s-]*([\w"]+):/.exec(line)?.[1];
    if (!key || indentOf(line) >= indent) continue;
    keys.unshift(key);
    indent = indentOf(line);
  }
  const open: (string | undefined)[] = [];
  for (const [token, key] of last.matchAll(/(?:(\w+):\s*)?[{[]|[}\]]/g)) {
    if (/[}\]]/.test(token)) open.pop();
    else open.push(key);
  }
  return [...keys, ...open.flatMap((key) => key ?? [])];
}

/** YAML, with the keys and values that the schema allows in a pipeline, and the lake's names. */
export function pipelineLanguage(root: Schema | undefined, names: { tables: string[]; sources: string[] }) {
  function resolve(schema: Schema | boolean | undefined): Schema {
    if (typeof schema !== "object") return {};
    const target = schema.$ref ? root?.$defs?.[schema.$ref.replace("#/$defs/", "")] : schema.items;
    return target ? { ...resolve(target), ...(schema.description && { description: schema.description }) } : schema;
  }
  const child = (schema: Schema, key: string) => resolve(schema.properties?.[key] ?? schema.additionalProperties);

  function complete(context: CompletionContext) {
    const word = context.matchBefore(/[\w.]*/);
    if (!word || (word.from === word.to && !context.explicit)) return null;
    const before = context.state.sliceDoc(0, word.from);
    const keys = keysBefore(before);
    const parent = keys.reduce(child, resolve(root?.$defs?.pipeline));
    const key = /(\w+): +$/.exec(before)?.[1];
    const labelled = (labels: unknown[]): Completion[] => labels.map((label) => ({ label: String(label) }));
    let options: Completion[];
    if (keys.at(-1) === "sql" || /\bsql:[^\n]*$/.test(before)) options = /\b(from|join)\s+$/i.test(before) ? labelled(names.tables) : [];
    else if (key === "from") options = labelled(names.sources);
    else if (key) {
      const value = child(parent, key);
      options = labelled(value.enum ?? value.then?.enum ?? (value.type?.includes("boolean") ? [true, false] : []));
    } else
      options = Object.keys(parent.properties ?? {}).map((label) => ({
        label,
        apply: `${label}: `,
        info: child(parent, label).description,
      }));
    return { from: word.from, options, validFor: /^[\w.]*$/ };
  }

  return [yaml(), yamlLanguage.data.of({ autocomplete: complete })];
}
