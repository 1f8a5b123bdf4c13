import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { button, link, test } from "./lake";

const daily = (steps: string) => `
tables: {raw.days: {freshness: 1s}}
pipelines:
  daily:
    steps:
      - {name: days, sql: select 1 as n, to: raw.days}
      - {name: double, sql: select 2 * n as n from raw.days, stream: true, to: harmonized.doubled}
${steps}
tests:
  - {name: triples, step: double, given: {raw.days: [{n: 7}]}, expect: [{n: 21}]}
`;

test("an engineer tests a step, replays a stream, drops an orphan and looks after the lake", async ({ signIn, lake }) => {
  const definition = join(lake.folder, "sluice.yaml");
  await writeFile(join(lake.folder, "daily.yaml"), daily("      - {sql: select 1 as n, to: raw.retired}"));
  await writeFile(definition, `${await readFile(definition, "utf8")}\ninclude: daily.yaml\n`);
  await lake.call("POST", "/validate", { pipeline: "daily" });

  const page = await signIn("admin", "/ui/pipelines/daily");
  await button(page, "Run").click();
  await expect(page.getByRole("status").filter({ hasText: "ok" })).toBeVisible();
  await button(page, "Test").click();
  await expect(page.getByRole("row", { name: "missing" })).toContainText("21");
  await expect(page.getByRole("row", { name: "unexpected" })).toContainText("14");

  await page.goto("/ui/runs");
  await page.getByRole("row", { name: "daily / double" }).getByRole("button", { name: "Replay" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Replay" }).click();
  await expect(page.getByText("it is replayed")).toBeVisible();

  await writeFile(join(lake.folder, "daily.yaml"), daily(""));
  await lake.call("POST", "/validate", { pipeline: "daily" });
  await page.goto("/ui/");
  await expect(page.locator(".concern", { hasText: "raw.days" }).first()).toContainText("stale");
  await page.goto("/ui/datasets/raw.retired");
  await expect(page.getByText("No step writes this table any more")).toBeVisible();
  await button(page, "Drop").click();
  await page.getByLabel("The table's name").fill("raw.retired");
  await button(page, "Drop for good").click();
  await expect(page.getByText("It was dropped")).toBeVisible();

  await page.goto("/ui/governance");
  await link(page, "Upkeep").click();
  await button(page, "Maintain now").click();
  await expect(page.getByRole("row", { name: "harmonized.doubled" })).toContainText("10 versions", { timeout: 60_000 });
  await button(page, "Archive old entries").click();
  await page.getByLabel("Older than").fill("1s");
  await button(page, "Archive").click();
  await expect(page.getByRole("table", { name: "Archives" })).toContainText("1 to");
});
