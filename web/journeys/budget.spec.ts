import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { button, link, test } from "./lake";

const noisy = `
pipelines:
  noisy:
    steps:
      - sql: select channel, sum(amount) as revenue from distilled.sales group by channel
        to: delivery.with_noise
        anonymize: {epsilon: 0.5, bounds: {revenue: [0, 1000]}}
`;

test("a steward sees a private report's intervals, and what it has spent", async ({ signIn, lake }) => {
  const definition = join(lake.folder, "sluice.yaml");
  const original = await readFile(definition, "utf8");
  await writeFile(join(lake.folder, "noisy.yaml"), noisy);
  await writeFile(definition, `${original}\ninclude: noisy.yaml\n`);
  await lake.call("POST", "/validate", { pipeline: "noisy" });

  const page = await signIn("admin", "/ui/governance/budget");
  await expect(page.getByText("No privacy budget is in use")).toBeVisible();
  await page.goto("/ui/pipelines/noisy");
  await button(page, "Run").click();
  await expect(page.getByRole("status").filter({ hasText: "ok" })).toBeVisible();

  await page.goto("/ui/governance/releases");
  await expect(page.getByRole("row", { name: "delivery.with_noise" })).toContainText("ε = 0.5");
  await link(page, "delivery.with_noise").click();
  await expect(page.getByRole("row", { name: "revenue" })).toContainText("±11,983");
  await link(page, "of the privacy budget").click();
  await expect(page.getByText("0.5 of 3 spent")).toBeVisible();
  await expect(page.getByRole("table", { name: "Spending on customer" })).toContainText("delivery.with_noise");
  await writeFile(definition, original);
});
