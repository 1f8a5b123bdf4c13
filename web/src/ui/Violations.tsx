import { ChevronRight, ShieldX, TriangleAlert } from "lucide";
import { useState } from "preact/hooks";
import type { Violation } from "../api/types";
import { links } from "../shell/router";
import { Icon } from "./controls";

/** One of the server's messages, whose `backticks` mark code. */
export function Prose({ text }: { text: string }) {
  return <>{text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</>;
}

/** The last column of a path is the one that was refused, so it has no lineage to link to. */
function Path({ ids }: { ids: string[] }) {
  return (
    <ol class="path">
      {ids.map((id, i) => (
        <li key={i}>
          {i > 0 && <Icon of={ChevronRight} />}
          {i < ids.length - 1 ? <a href={links.lineage({ name: id })}>{id}</a> : <b>{id}</b>}
        </li>
      ))}
    </ol>
  );
}

const mostAtFirst = 3;

export function Violations({ of }: { of: Violation[] }) {
  return <Objections of={of} tone="bad" />;
}

export function Warnings({ of }: { of: Violation[] | undefined }) {
  return of?.length ? <Objections of={of} tone="warn" /> : null;
}

function Objections({ of, tone }: { of: Violation[]; tone: "bad" | "warn" }) {
  const denies = tone === "bad";
  const [all, setAll] = useState(false);
  const shown = all ? of : of.slice(0, mostAtFirst);
  return (
    <ul class={denies ? "violations" : "warnings"}>
      {shown.map((v, i) => {
        const scope = /sluice clearance request (\S+)/.exec(v.fix ?? "")?.[1];
        return (
          <li key={i}>
            <Icon of={denies ? ShieldX : TriangleAlert} />
            <div class="grow">
              <p>
                <b>
                  <Prose text={v.reason ?? v.message} />
                </b>{" "}
                <span class={`badge ${tone}`}>{denies ? v.rule : `warning: ${v.rule}`}</span>
              </p>
              <dl>
                {v.columns && (
                  <>
                    <dt>Columns</dt>
                    <dd class="mono">{v.columns.join(", ")}</dd>
                  </>
                )}
                {!!v.path?.length && (
                  <>
                    <dt>Path</dt>
                    <dd>
                      <Path ids={v.path} />
                    </dd>
                  </>
                )}
                {v.fix && (
                  <>
                    <dt>Fix</dt>
                    <dd>
                      {scope ? (
                        <>
                          read an open table, or <a href={links.governance("clearances", { scope })}>request a clearance</a>
                        </>
                      ) : (
                        <Prose text={v.fix} />
                      )}
                    </dd>
                  </>
                )}
              </dl>
            </div>
          </li>
        );
      })}
      {shown.length < of.length && (
        <li class="rest">
          <button type="button" class="link" onClick={() => setAll(true)}>
            Show {of.length - shown.length} more
          </button>
        </li>
      )}
    </ul>
  );
}
