// One demo lake, served by the real binary, and browsers that are signed in to it.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { test as base, expect, type Page } from "@playwright/test";

const binary = join(import.meta.dirname, "../../bin/sluice");

type Lake = {
  url: string;
  link: string;
  folder: string;
  token: (user: string) => Promise<string>;
  /** Calls the API as the admin. */
  call: (method: string, path: string, body: unknown) => Promise<unknown>;
};

async function serve(provide: (lake: Lake) => Promise<void>) {
  const scratch = await mkdtemp(join(tmpdir(), "sluice-journeys-"));
  const folder = join(scratch, "shop");
  const env = { ...process.env, SLUICE_KEY_FILE: join(scratch, "master.key") };
  const server = spawn(binary, ["demo", folder, "--serve", "--listen", "127.0.0.1:0"], { env });
  const ended = once(server, "exit");
  try {
    const link = await new Promise<string>((resolve, reject) => {
      let output = "";
      for (const stream of [server.stdout, server.stderr]) {
        stream.on("data", (chunk) => {
          output += chunk;
          const found = /(http:\S+#code=\S+)\s/.exec(output)?.[1];
          if (found) resolve(found);
        });
      }
      ended.then(() => reject(new Error(`sluice has ended:\n${output}`)), reject);
    });
    const url = new URL(link).origin;
    const admin = (await promisify(execFile)(binary, ["-C", folder, "token", "create", "admin"], { env })).stdout.trim();
    async function call(method: string, path: string, body: unknown): Promise<unknown> {
      const headers = { Authorization: `Bearer ${admin}`, "Content-Type": "application/json" };
      const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
      const answer = await response.text();
      expect(response.ok, answer).toBe(true);
      return answer && JSON.parse(answer);
    }
    const token = async (user: string) => ((await call("POST", "/tokens", { user })) as { token: string }).token;
    await provide({ url, link, folder, token, call });
  } finally {
    server.kill();
    await ended;
    await rm(scratch, { recursive: true });
  }
}

type Fixtures = {
  /** The refusals that a journey provokes, as "STATUS PATH". Chromium logs each one; any other console error fails the journey. */
  refusals: string[];
  signIn: (user: string, path?: string) => Promise<Page>;
};

export const test = base.extend<Fixtures, { lake: Lake }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from the pattern.
  lake: [({}, provide) => serve(provide), { scope: "worker", timeout: 120_000 }],
  baseURL: ({ lake }, provide) => provide(lake.url),
  // eslint-disable-next-line no-empty-pattern -- as above
  refusals: ({}, provide) => provide([]),
  page: async ({ page, lake, refusals }, provide) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("request", (request) => new URL(request.url()).origin !== lake.url && faults.push(`a request to ${request.url()}`));
    page.on("console", (message) => {
      const status = /status of (\d+)/.exec(message.text())?.[1];
      const provoked = status && refusals.includes(`${status} ${new URL(message.location().url).pathname.replace("/api/v1", "")}`);
      if (message.type() === "error" && !provoked) faults.push(`${message.text()} (${message.location().url})`);
    });
    await provide(page);
    expect(faults).toEqual([]);
  },
  signIn: ({ page, lake }, provide) =>
    provide(async (user, path = "/ui/") => {
      // The form is walked once, in the first journey.
      const data = { token: await lake.token(user) };
      await expect(await page.request.post("/api/v1/session", { headers: { "X-Sluice-UI": "1" }, data })).toBeOK();
      await page.goto(path);
      await expect(page.getByRole("navigation", { name: "Main" })).toBeVisible();
      return page;
    }),
});

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
export const card = (page: Page, id: string) => page.getByRole("group", { name: id, exact: true });

export async function runQuery(page: Page, sql: string) {
  await page.getByRole("textbox", { name: "SQL" }).press("ControlOrMeta+a");
  await page.keyboard.insertText(sql);
  await button(page, "Run").click();
}

export async function downloaded(page: Page, format: string): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, format).click()]);
  return Buffer.concat(await (await download.createReadStream()).toArray()).toString();
}
