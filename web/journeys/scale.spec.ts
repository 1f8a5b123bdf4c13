import { expect } from "@playwright/test";
import { button, card, test } from "./lake";

const [layers, width] = [10, 100];
const node = (layer: number, i: number) => ({ namespace: "warehouse", name: `layer${layer}.table${i % width}` });
const id = (layer: number, i: number) => JSON.stringify(Object.values(node(layer, i)));
const job = (name: string, inputs: object[], outputs: object[]) => ({
  eventTime: "2025-01-01T00:00:00Z",
  job: { namespace: "etl", name },
  inputs,
  outputs,
});

test("a graph of 1,000 nodes can be searched, and shows its cycle", async ({ signIn, lake }) => {
  const jobs = [job("feedback", [node(4, 0)], [node(3, 0)])];
  for (let layer = 1; layer <= layers; layer++) {
    for (let i = 0; i < width; i += 10) {
      const outputs = Array.from({ length: 10 }, (_, n) => node(layer, i + n));
      jobs.push(job(`${layer}-${i}`, [node(layer - 1, i), node(layer - 1, i + 10 * layer + 7)], outputs));
    }
  }
  await lake.call("POST", "/lineage/batch", jobs);

  const page = await signIn("analyst", "/ui/lineage");
  await expect(page.getByText(/^1,0\d\d datasets/)).toBeVisible();
  await page.getByLabel("Find in the graph").fill("layer9.table63");
  await page.keyboard.press("Enter");
  await expect(card(page, id(9, 63))).toBeInViewport();
  expect(await page.locator("[data-card]").count()).toBeLessThan(400);
  await button(page, "Fit the graph").click();
  await expect.poll(() => page.locator(".links rect").count()).toBeGreaterThan(layers * width);

  await page.getByRole("link", { name: "1 cycle" }).click();
  await expect(page.locator("[data-card]")).toHaveCount(2);
  await expect(card(page, id(3, 0))).toBeInViewport();
});
