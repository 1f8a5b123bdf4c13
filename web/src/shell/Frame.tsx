import { Keyboard, LogOut, Search, SunMoon } from "lucide";
import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { useAction } from "../api/hooks";
import { useMe } from "../api/permissions";
import { Icon, IconButton } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { words } from "../ui/format";
import { Failure } from "../ui/states";
import { Toasts } from "../ui/toast";
import { Palette } from "./Palette";
import { navigate, useLocation } from "./router";
import { pageAt, sections, segmentsOf } from "./routes";
import { toggleTheme } from "./theme";

type Overlay = "search" | "keys" | undefined;

function useShortcuts(show: (overlay: Overlay) => void) {
  useEffect(() => {
    let previous = "";
    const onKey = (event: KeyboardEvent) => {
      const typing = event.target instanceof Element && event.target.closest("input, textarea, select, [contenteditable], dialog");
      const command = event.ctrlKey || event.metaKey;
      const plain = !typing && !command && !event.altKey;
      const section = plain && previous === "g" ? sections.find((s) => s.key === event.key) : undefined;
      previous = plain && !section ? event.key : "";
      if (section) navigate(section.href);
      else if ((command && event.key === "k") || (plain && event.key === "/")) show("search");
      else if (plain && event.key === "?") show("keys");
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [show]);
}

const shortcuts = [
  ["Search", "/"],
  ...sections.map((s) => [`Go to ${s.label}`, `g ${s.key}`]),
  ["Run the query or the pipeline", "Ctrl Enter"],
  ["Complete in an editor", "Ctrl Space"],
  ["In a graph: move between tables", "← ↑ → ↓"],
  ["In a graph: zoom in, zoom out, fit", "+ - 0"],
];

function Boundary({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary((cause) => console.error(cause));
  return error ? (
    <div class="page">
      <Failure error={new Error(`This page has a bug: ${error}`)} retry={reset} />
    </div>
  ) : (
    <>{children}</>
  );
}

export function Frame({ signOut }: { signOut: () => Promise<void> }) {
  const url = useLocation();
  const me = useMe();
  const [overlay, setOverlay] = useState<Overlay>();
  const leave = useAction(signOut);
  const main = useRef<HTMLElement>(null);
  const [root = ""] = segmentsOf(url);
  const shown = useRef(url.pathname);
  useShortcuts(setOverlay);
  useEffect(() => {
    if (shown.current === url.pathname) return;
    shown.current = url.pathname;
    main.current?.scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
  }, [url.pathname]);

  return (
    <div class="frame">
      <button class="skip button" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <aside class="sidebar">
        <a class="brand" href="/ui/">
          <img src="/ui/icon.svg" alt="" width={26} height={26} />
          <span>Sluice</span>
        </a>
        <button class="search-button" aria-label="Search" onClick={() => setOverlay("search")}>
          <Icon of={Search} />
          <span>Search</span>
          <kbd>/</kbd>
        </button>
        <nav aria-label="Main">
          {sections.map((s) => (
            <a key={s.label} href={s.href} aria-label={s.label} aria-current={s.roots.includes(root) ? "page" : undefined}>
              <Icon of={s.icon} />
              <span>{s.label}</span>
            </a>
          ))}
        </nav>
        <footer>
          <Failure error={leave.error} />
          <div class="me" title={`Clearance: ${me.clearance?.join(", ") || "none"}`}>
            <span class="avatar" aria-hidden="true">
              {[...me.name.replace(/^oidc:/, "")][0]}
            </span>
            <span class="clip">
              <b>{me.name}</b>
              <br />
              <small>{me.roles?.map(words).join(", ")}</small>
            </span>
          </div>
          <div class="row">
            <IconButton icon={SunMoon} label="Switch between light and dark" onClick={toggleTheme} />
            <IconButton icon={Keyboard} label="Keyboard shortcuts" onClick={() => setOverlay("keys")} />
            <IconButton icon={LogOut} label="Sign out" onClick={() => leave.run()} />
          </div>
        </footer>
      </aside>
      <main ref={main} tabIndex={-1}>
        <Boundary key={root}>{pageAt(url)}</Boundary>
      </main>
      {overlay === "search" && <Palette onClose={() => setOverlay(undefined)} />}
      {overlay === "keys" && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOverlay(undefined)}>
          <ul class="shortcuts">
            {shortcuts.map(([what, keys]) => (
              <li key={what}>
                <span class="grow">{what}</span>
                {keys?.split(" ").map((key, i) => (
                  <kbd key={i}>{key}</kbd>
                ))}
              </li>
            ))}
          </ul>
          <a href="/ui/licenses.txt" target="_blank">
            Third-party licences
          </a>
        </Dialog>
      )}
      <Toasts />
    </div>
  );
}
