import { request } from "../api/client";
import type { QueryResult } from "../api/types";

export const isNumeric = (type: string) => /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\(.*\))$/.test(type);
export const cellText = (value: unknown) =>
  value === null || value === undefined ? "" : typeof value === "object" ? JSON.stringify(value) : String(value);

/** A number that JavaScript would change, such as a 64-bit key or 1.50, stays the text that the server sent. */
const exact = (_: string, value: unknown, context?: { source?: string }) =>
  typeof value === "number" && context?.source !== undefined && context.source !== String(value) ? context.source : value;

export async function runQuery(sql: string, maxRows?: number, signal?: AbortSignal): Promise<{ text: string; result: QueryResult }> {
  const text = await (await request("POST", "/query", { body: { sql, max_rows: maxRows }, signal })).text();
  return { text, result: JSON.parse(text, exact) };
}

/** An apostrophe keeps a spreadsheet from taking text for a formula. */
function csvField(text: string, numeric = false): string {
  const inert = !(numeric && /^-?[\d.]+(e[+-]?\d+)?$/.test(text)) && /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

export function csvOf({ columns, rows }: QueryResult): string {
  const lines = [
    columns.map((c) => csvField(c.name)),
    ...rows.map((row) => columns.map((c) => csvField(cellText(row[c.name]), isNumeric(c.type)))),
  ];
  return lines.map((line) => `${line.join(",")}\r\n`).join("");
}
