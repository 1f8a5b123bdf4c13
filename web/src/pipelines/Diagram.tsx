import { useMemo } from "preact/hooks";
import type { Dataset, Step, StepReport } from "../api/types";
import { Canvas } from "../graph/Canvas";
import { usePlaced } from "../graph/place";
import type { Card, Scene } from "../graph/scene";
import { links, navigate } from "../shell/router";
import { Await } from "../ui/states";

type Props = { steps: Step[]; reports: StepReport[] | null | undefined; zones: string[]; datasets: Dataset[] | undefined };

function sceneOf({ steps, reports, zones, datasets }: Props): Scene {
  const written = steps.filter((s) => s.to.includes("."));
  const flows = written.flatMap((s) =>
    (s.from ? [`source.${s.from.toLowerCase()}`] : (s.inputs ?? [])).map((from) => ({ from, to: s.to })),
  );
  const cards = [...new Set([...flows.map((f) => f.from), ...written.map((s) => s.to)])].map((id): Card => {
    const [zone = "", title = ""] = id.split(".");
    const step = written.find((s) => s.to === id);
    const kind = zone === "source" || zone === "sink" ? zone : "table";
    return {
      id,
      title,
      zone,
      kind,
      rows: [],
      area: step?.area ?? datasets?.find((d) => d.id === id)?.area,
      anonymizes: step?.anonymize,
      detail: step ? (step.name === id ? step.mode : step.name.replace(` to ${id}`, "")) : "input",
      status: step && reports?.find((r) => r.target === id)?.status,
    };
  });
  return { cards, links: flows, zones };
}

export function Diagram({ steps, reports, zones, datasets }: Props) {
  const placed = usePlaced(useMemo(() => sceneOf({ steps, reports, zones, datasets }), [steps, reports, zones, datasets]));
  const open = (id: string) => datasets?.some((d) => d.id === id) && navigate(links.dataset(id));
  return (
    <div class="diagram card">
      <Await for={placed}>
        {(graph) =>
          graph.cards.length > 0 ? (
            <Canvas placed={graph} label="Diagram" onSelect={open} />
          ) : (
            <p class="more muted">The steps are drawn here.</p>
          )
        }
      </Await>
    </div>
  );
}
