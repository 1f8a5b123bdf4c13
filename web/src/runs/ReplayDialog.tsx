import { post } from "../api/client";
import type { Report, Stream } from "../api/types";
import { links, navigate } from "../shell/router";
import { FormDialog } from "../ui/Dialog";
import { count } from "../ui/format";

export function ReplayDialog({ stream, onClose }: { stream: Stream; onClose: () => void }) {
  async function replay() {
    const step = `${stream.pipeline}/${stream.step}`;
    const run = await post<Report>("/runs", { pipeline: stream.pipeline, select: [step], replay: [step] });
    navigate(links.run(run.id));
  }
  return (
    <FormDialog title={`Replay ${stream.step}?`} submit="Replay" danger onSubmit={replay} onClose={onClose}>
      <p>
        The step starts again from the first row that {stream.from} still has, and replaces the {count(stream.rows, "row")} of{" "}
        {stream.target}. The streams that read that table start again too.
      </p>
    </FormDialog>
  );
}
