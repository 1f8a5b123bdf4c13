import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { button, card, downloaded, link, runQuery, test } from "./lake";

test("the demo's link signs in once, and the lake shows what needs attention", async ({ page, lake, refusals }) => {
  await page.goto(lake.link);
  await expect(page.getByRole("region", { name: "raw" }).getByRole("group", { name: "Protected" })).toContainText("customers");
  await expect(page.getByRole("region", { name: "Needs attention" })).toContainText("mailing_list");
  expect(page.url()).toBe(`${lake.url}/ui/`);
  expect(await page.evaluate(() => document.cookie)).toBe("");

  await button(page, "Sign out").click();
  await expect(page.getByLabel("Token")).toBeVisible();
  refusals.push("401 /session");
  await page.goto(lake.link);
  await expect(page.getByText("That link has been used")).toBeVisible();
  await page.getByLabel("Token").fill(await lake.token("analyst"));
  await page.keyboard.press("Enter");
  await expect(page.getByText("business user")).toBeVisible();
});

test("find a table, and trace a column to its source", async ({ signIn }) => {
  const page = await signIn("steward", "/ui/catalog");
  await page.getByRole("searchbox").fill("region");
  await page.getByRole("group", { name: "Zone" }).getByRole("link", { name: "delivery" }).click();
  await link(page, "delivery.revenue_by_region").click();
  await expect(page.getByRole("row", { name: /^region/ })).toContainText("source.customers.zip");
  await link(page, "Trace region").click();
  await page.reload();
  await expect(card(page, "source.customers").getByRole("button", { name: "zip quasi" })).toBeVisible();
  await expect(card(page, "delivery.revenue_by_region").getByRole("button", { name: "region anonymized", exact: true })).toBeVisible();
  await expect(card(page, "raw.products")).toBeHidden();

  await card(page, "source.customers").getByRole("button", { name: "zip quasi" }).click();
  await button(page, "Impact").click();
  await expect(page.getByRole("complementary", { name: "Impact" })).toContainText("delivery.purchases");
});

test("a report's page shows its aggregate, and that of released rows their techniques", async ({ signIn }) => {
  const page = await signIn("analyst", "/ui/governance/releases");
  await link(page, "delivery.revenue_by_region").click();
  const cells = page.getByRole("table", { name: "Aggregates" }).getByRole("cell");
  await expect(cells).toContainText(["region, channel", "customer", "18", "76", "15,896", "0", "622"]);
  await expect(page.getByRole("table", { name: "Techniques" })).toBeHidden();

  await page.goBack();
  await link(page, "delivery.purchases").click();
  await expect(page.getByRole("table", { name: "Techniques" })).toContainText("prefix 2");
});

test("lineage names a table's step, and shows expressions only to those who read definitions", async ({ signIn }) => {
  for (const [user, expressions] of [
    ["admin", true],
    ["analyst", false],
  ] as const) {
    const page = await signIn(user);
    await page.goto("/ui/lineage?name=delivery.purchases&select=delivery.purchases");
    const how = page.getByRole("region", { name: "How it is made" });
    await expect(how.getByRole("link")).toBeVisible();
    await page.waitForLoadState("networkidle");
    await expect(how.getByText("pseudonymize")).toHaveCount(expressions ? 1 : 0);
  }
});

test("the keyboard alone finds a table and walks its lineage", async ({ signIn }) => {
  const page = await signIn("analyst");
  await expect(page.getByRole("region", { name: "raw" })).toBeVisible();
  await page.keyboard.press("/");
  await expect(page.getByRole("combobox")).toBeFocused();
  await page.keyboard.type("purchases");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "delivery.purchases" })).toBeVisible();
  await page.keyboard.type("gl");
  await page.getByRole("group", { name: "Lineage graph" }).press("Tab");
  await expect(card(page, "delivery.customers").getByRole("button").first()).toBeFocused();
  await page.keyboard.press("ArrowDown");
  await expect(card(page, "delivery.purchases").getByRole("button").first()).toBeFocused();
  await page.keyboard.press("ArrowLeft");
  await expect(card(page, "distilled.sales").getByRole("button").first()).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("complementary", { name: "Details" })).toContainText("distilled.sales");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(card(page, "distilled.sales").getByRole("button", { name: "born quasi" })).toBeVisible();
});

test("what users typed stays text, on a page and in a download", async ({ signIn, lake }) => {
  const markup = `<img src="x" id="made"><b>&amp; "bold"</b>`;
  const odd = { namespace: "crm/../#?", name: markup };
  await lake.call("POST", "/lineage", {
    eventTime: "2025-01-01T00:00:00Z",
    job: { namespace: "n", name: markup },
    inputs: [{ namespace: "sluice://shop", name: "raw.products" }],
    outputs: [odd],
  });
  const page = await signIn("steward", "/ui/datasets/raw.products");
  await button(page, "Edit").click();
  await page.getByLabel("Description").fill(markup);
  await button(page, "Save").click();
  await expect(page.getByRole("paragraph").filter({ hasText: markup })).toBeVisible();
  await link(page, "Comments").click();
  await page.getByRole("textbox", { name: "Comment" }).fill(markup);
  await button(page, "Add comment").click();
  await expect(page.getByRole("article")).toContainText(markup);

  await page.goto("/ui/lineage?name=raw.products");
  await page.getByTitle(markup, { exact: true }).click();
  await link(page, "Open its page").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(markup);
  await expect(page.locator("#made")).toHaveCount(0);

  await page.goto("/ui/query");
  await runQuery(page, `select '=1+1' as "@a", '<b>x,y</b>' as b, -5 as c, 9007199254740993 as d`);
  await expect(page.getByRole("cell")).toHaveText(["=1+1", "<b>x,y</b>", "-5", "9007199254740993"]);
  expect(await downloaded(page, "CSV")).toBe(`\uFEFF'@a,b,c,d\r\n'=1+1,"<b>x,y</b>",-5,9007199254740993\r\n`);
});

test("see a table's masks, and query it as one whom they admit", async ({ signIn }) => {
  const page = await signIn("agent", "/ui/datasets/delivery.customers");
  await link(page, "Access").click();
  await expect(page.getByRole("table", { name: "Row filters" })).toContainText("user_attribute('region')");
  await expect(page.getByRole("table", { name: "Masks" }).getByRole("row", { name: "born" })).toContainText("hidden");
  await page.getByRole("main").getByRole("link", { name: "Query" }).click();
  await expect(page.getByRole("cell", { name: "***", exact: true }).first()).toBeVisible();
});

test("upload a file, be stopped by the gate, and protect it", async ({ signIn }) => {
  const page = await signIn("scientist", "/ui/catalog");
  await button(page, "Upload").click();
  const dialog = page.getByRole("dialog");
  const buffer = Buffer.from("id,email\n1,ada@example.org\n");
  await dialog.getByLabel("Files").setInputFiles({ name: "survey.csv", mimeType: "text/csv", buffer });
  await dialog.getByRole("textbox", { name: "Table" }).fill("explorative.survey");
  await dialog.getByRole("button", { name: "Upload", exact: true }).click();
  await expect(dialog).toContainText("personal-data");
  await dialog.getByLabel("Area").selectOption("protected");
  await dialog.getByRole("button", { name: "Upload", exact: true }).click();
  await expect(page.getByRole("heading", { name: "explorative.survey" })).toBeVisible();
});

test("a steward finds a tag on a copy and takes it away, and search shows what it has matched", async ({ signIn, lake }) => {
  const definition = join(lake.folder, "sluice.yaml");
  await appendFile(definition, "\ntags: {postal: {follow: true}}\n");
  await lake.call("PUT", "/datasets/source.customers/columns/zip/about", { tags: ["postal"] });
  const item = { target: { zone: "raw" }, context: "handbook", category: "business", properties: { keeper: "<b>heron</b>" } };
  await lake.call("POST", "/metadata", item);

  const page = await signIn("steward", "/ui/catalog?q=heron");
  await expect(page.getByRole("main")).toContainText("handbook on the zone raw: keeper: <b>heron</b>");
  const region = page.getByRole("row", { name: /^region/ });
  await expect(async () => {
    await page.goto("/ui/datasets/delivery.revenue_by_region");
    await expect(region).toContainText("postal from source.customers.zip", { timeout: 1000 });
  }).toPass();
  await button(page, "Take postal away from region").click();
  await page.getByLabel("Reason").fill("Two digits only");
  await button(page, "Take it away").click();
  await expect(region).not.toContainText("postal");
});
