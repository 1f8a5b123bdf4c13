/** DuckDB's reserved words that columns are likely to be named after. */
const reserved =
  /^(all|and|any|array|as|asc|at|both|by|case|cast|check|column|create|default|desc|distinct|do|else|end|false|for|from|full|group|having|in|into|is|join|left|like|limit|not|null|offset|on|only|or|order|pivot|primary|references|right|select|show|some|table|then|to|true|union|unique|using|when|where|window|with)$/;

export const quoted = (name: string) =>
  /^[a-z_][a-z0-9_]*$/.test(name) && !reserved.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
export const tableName = (id: string) => id.split(".").map(quoted).join(".");

export function preview(table: string, at: { version?: number; time?: Date } = {}): string {
  const travel = at.version
    ? ` at (version => ${at.version})`
    : at.time
      ? ` at (timestamp => '${at.time.toISOString().slice(0, 19).replace("T", " ")}')`
      : "";
  return `select *\nfrom ${tableName(table)}${travel}\nlimit 100`;
}
