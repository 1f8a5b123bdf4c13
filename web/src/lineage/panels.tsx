import { Crosshair, Radar, Table2, X } from "lucide";
import { route, withParams } from "../api/client";
import { useGet } from "../api/hooks";
import type { Affected, Dataset, Page } from "../api/types";
import type { Scene } from "../graph/scene";
import { reach } from "../graph/walk";
import { links } from "../shell/router";
import { IconButton, LinkButton } from "../ui/controls";
import { count, number, protection } from "../ui/format";
import { AreaBadge, Classes, Time } from "../ui/labels";
import { Facts } from "../ui/layout";
import { Await, Empty } from "../ui/states";
import { How } from "./how";
import type { View } from "./view";

export function Details({ id, asOf, scene, onClose }: { id: string; asOf: string; scene: Scene | undefined; onClose: () => void }) {
  const dataset = useGet<Dataset>(route`/datasets/${id}`);
  const around = (direction: "upstream" | "downstream") => scene && count(reach(scene.links, id, direction).size - 1, "dataset");
  return (
    <aside class="panel stack" aria-label="Details">
      <div class="row">
        <h2 class="grow">{dataset.data?.name}</h2>
        <IconButton icon={X} label="Close the details" onClick={onClose} />
      </div>
      <Await for={dataset}>
        {(d) => (
          <>
            <div class="chips">
              <AreaBadge area={d.area} />
              <Classes of={d.columns.flatMap((c) => c.classes ?? [])} />
            </div>
            {d.about.description && <p class="muted lines">{d.about.description}</p>}
            <Facts
              of={{
                Rows: d.kind === "table" && number(d.rows),
                Updated: d.kind === "table" && <Time of={d.updated} />,
                Upstream: around("upstream"),
                Downstream: around("downstream"),
                Anonymity: d.release && <a href={links.dataset(id, { tab: "release" })}>{protection(d.release)}</a>,
                Namespace: d.namespace,
                Owners: d.about.owners?.join(", "),
              }}
            />
            <LinkButton icon={Table2} href={links.dataset(id)}>
              Open its page
            </LinkButton>
            <LinkButton icon={Crosshair} href={links.lineage({ name: id })}>
              Explore from here
            </LinkButton>
            <LinkButton icon={Radar} href={links.lineage({ name: id, view: "impact" })}>
              What would a change reach?
            </LinkButton>
            <How id={id} asOf={asOf} />
          </>
        )}
      </Await>
    </aside>
  );
}

export function Impact({ view: { name, column, depth, asOf } }: { view: View }) {
  const impact = useGet<Page<Affected>>(name ? withParams("/lineage/impact", { name, column, depth, as_of: asOf }) : null);
  return (
    <aside class="panel stack" aria-label="Impact">
      {name ? (
        <Await for={impact}>
          {({ items }) => (
            <>
              <h2>A change would reach {count(items?.length ?? 0, "dataset")}</h2>
              {items?.map((a) => (
                <div key={a.id} class="affected">
                  <div class="row">
                    <a class="grow clip" href={links.dataset(a.id)}>
                      {a.name}
                    </a>
                    <small>{count(a.distance, "step")}</small>
                  </div>
                  {a.columns && (
                    <small>
                      Values of <span class="mono">{a.columns.join(", ")}</span>
                    </small>
                  )}
                  {a.rows && <small>Which rows it has</small>}
                  {a.owners && <small>Tell {a.owners.join(", ")}</small>}
                </div>
              ))}
            </>
          )}
        </Await>
      ) : (
        <Empty icon={Radar} title="Choose what would change">
          Select a table in the graph, or one of its columns.
        </Empty>
      )}
    </aside>
  );
}
