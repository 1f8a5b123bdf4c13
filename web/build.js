// Builds the UI into the folder that the Go binary embeds. The same source and lock file give the same bytes.
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { build } from "esbuild";

const outdir = "../api/internal/ui/assets";
const publicPath = "/ui";
const inputs = new Set();

async function bundle(entry, options) {
  const { metafile } = await build({
    entryPoints: [entry],
    outdir,
    publicPath,
    bundle: true,
    minify: true,
    metafile: true,
    legalComments: "none",
    target: ["chrome123", "firefox128", "safari17.5"],
    entryNames: "[name]-[hash]",
    chunkNames: "[name]-[hash]",
    assetNames: "[name]-[hash]",
    loader: { ".woff2": "file", ".svg": "file" },
    ...options,
  });
  for (const path of Object.keys(metafile.inputs)) inputs.add(path);
  const [path, output] = Object.entries(metafile.outputs).find(([, output]) => output.entryPoint === entry);
  const url = (file) => `${publicPath}/${basename(file)}`;
  return { script: url(path), style: output.cssBundle && url(output.cssBundle) };
}

async function licences() {
  const packages = new Set([...inputs].flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const texts = [];
  for (const dir of [...packages].sort()) {
    const { name, version } = JSON.parse(await readFile(join(dir, "package.json"), "utf8"));
    const file = (await readdir(dir)).sort().find((file) => /^licen[cs]e/i.test(file));
    if (!file) throw new Error(`${name} has no licence file`);
    texts.push(`==== ${name} ${version} ====\n\n${(await readFile(join(dir, file), "utf8")).trim()}\n`);
  }
  return texts.join("\n");
}

// The policy defines which classes are restricted.
async function restrictedClasses() {
  const rules = await readFile("../policies/common.rego", "utf8");
  const [, members] = rules.match(/^restricted_classes := \{(.*)\}$/m);
  return members.match(/\w+/g);
}

await mkdir(outdir, { recursive: true });
for (const file of await readdir(outdir)) if (file !== ".keep") await rm(join(outdir, file));

const worker = await bundle("src/graph/layout.worker.ts", { format: "iife" });
const define = { LAYOUT_WORKER: JSON.stringify(worker.script), RESTRICTED_CLASSES: JSON.stringify(await restrictedClasses()) };
const app = await bundle("src/main.tsx", { format: "esm", splitting: true, define });
const page = await readFile("src/index.html", "utf8");
await writeFile(join(outdir, "index.html"), page.replace("__SCRIPT__", app.script).replace("__STYLE__", app.style));
await writeFile(join(outdir, "icon.svg"), await readFile("src/icon.svg"));
await writeFile(join(outdir, "licenses.txt"), await licences());
