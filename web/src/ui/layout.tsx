import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { classes } from "./format";

export function useTitle(title: string) {
  useEffect(() => void (document.title = `${title} · Sluice`), [title]);
}

/** An element's size, kept current. */
export function useSize(ref: { current: HTMLElement | null }) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const observer = new ResizeObserver(() => setSize({ width: element.clientWidth, height: element.clientHeight }));
    observer.observe(element);
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

type HeaderProps = {
  title: string;
  parent?: [label: string, href: string];
  badges?: ComponentChildren;
  about?: ComponentChildren;
  children?: ComponentChildren;
};

export function Header({ title, parent, badges, about, children }: HeaderProps) {
  useTitle(title);
  return (
    <header class="page-header">
      <div class="grow">
        {parent && (
          <a class="crumb" href={parent[1]}>
            {parent[0]}
          </a>
        )}
        <div class="row wrap">
          <h1>{title}</h1>
          {badges}
        </div>
        {about && <p class="muted">{about}</p>}
      </div>
      <div class="row wrap">{children}</div>
    </header>
  );
}

export function Card({
  title,
  actions,
  flush,
  children,
}: {
  title?: string;
  actions?: ComponentChildren;
  flush?: boolean;
  children: ComponentChildren;
}) {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header>
          <h2 class="grow">{title}</h2>
          {actions}
        </header>
      )}
      <div class={flush ? "flush" : "card-body stack"}>{children}</div>
    </section>
  );
}

export function Tabs({ label, current, tabs }: { label: string; current: string; tabs: { id: string; label: string; href: string }[] }) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.id} href={tab.href} aria-current={tab.id === current ? "page" : undefined}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}

export function Stat({ label, value, detail }: { label: string; value: ComponentChildren; detail?: ComponentChildren }) {
  return (
    <div class="stat">
      <span>{label}</span>
      <b>{value}</b>
      {detail && <small>{detail}</small>}
    </div>
  );
}

/** Named values; those that are missing are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of).map(([name, value]) =>
        value ? (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

export type TableColumn<T> = { head: string; cell: (row: T) => ComponentChildren; numeric?: boolean; hideHead?: boolean };

export function Table<T>({
  label,
  rows,
  columns,
  marked,
}: {
  label: string;
  rows: T[];
  columns: (TableColumn<T> | false)[];
  marked?: (row: T) => boolean;
}) {
  const shown = columns.filter((column) => column !== false);
  return (
    <div class="scroll">
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map((c) => (
              <th key={c.head} scope="col" class={classes(c.numeric && "numeric")}>
                <span class={classes(c.hideHead && "unseen")}>{c.head}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={i} class={classes(marked?.(row) && "marked")}>
              {shown.map((c) => (
                <td key={c.head} class={classes(c.numeric && "numeric", c.hideHead && "actions")}>
                  {c.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Meter({ fraction }: { fraction: number }) {
  return (
    <span class="meter" aria-hidden="true">
      <span style={{ width: `${100 * Math.min(1, fraction)}%` }} />
    </span>
  );
}
