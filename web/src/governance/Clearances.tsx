import { KeyRound, Plus } from "lucide";
import { useState } from "preact/hooks";
import { post, route } from "../api/client";
import { useAction, useAll } from "../api/hooks";
import { useMe } from "../api/permissions";
import type { Clearance, Dataset } from "../api/types";
import { here, navigate } from "../shell/router";
import { Button, Field, Select, Suggest, text } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { isSet } from "../ui/format";
import { StatusBadge, Time } from "../ui/labels";
import { Card, Table } from "../ui/layout";
import { Await, Empty, Failure } from "../ui/states";

function RequestDialog({ scope, onClose, onSent }: { scope: string; onClose: () => void; onSent: () => void }) {
  const tables = useAll<Dataset>("/datasets", { area: "protected" }).data ?? [];
  const send = (form: FormData) =>
    post("/clearances", { scope: text(form, "scope"), purpose: text(form, "purpose"), for: text(form, "for") }).then(onSent);
  return (
    <FormDialog title="Request a clearance" submit="Send the request" onSubmit={send} onClose={onClose}>
      <Field label="Table or zone" hint="A clearance does not open a zone that your roles are not admitted to.">
        <Suggest name="scope" required defaultValue={scope} options={[...new Set(tables.flatMap((t) => [t.id, t.zone ?? t.id]))]} />
      </Field>
      <Field label="Purpose" hint="It is recorded with everything that you read under the clearance.">
        <textarea name="purpose" required rows={3} maxLength={2000} />
      </Field>
      <Field label="Needed for">
        <Select
          name="for"
          options={[
            ["7d", "A week"],
            ["1d", "A day"],
            ["30d", "30 days"],
            ["90d", "90 days"],
            ["365d", "A year"],
          ]}
        />
      </Field>
    </FormDialog>
  );
}

export function Clearances({ scope }: { scope: string | null }) {
  const me = useMe();
  const clearances = useAll<Clearance>("/clearances", { user: me.may("manage_clearances") ? null : me.name });
  const [asking, setAsking] = useState(false);
  const decide = useAction((id: string, verb: string) => post(route`/clearances/${id}/${verb}`).finally(clearances.reload));
  const waitingFirst = (a: Clearance, b: Clearance) =>
    Number(b.status === "requested") - Number(a.status === "requested") || b.requested.localeCompare(a.requested);
  function close() {
    setAsking(false);
    navigate(here({ scope: null }), { replace: true });
  }
  return (
    <>
      <Failure error={decide.error} />
      <Card
        title="Access to protected data"
        flush
        actions={
          me.may("request_clearance") && (
            <Button icon={Plus} tone="primary" onClick={() => setAsking(true)}>
              Request a clearance
            </Button>
          )
        }
      >
        <Await
          for={clearances}
          empty={
            <Empty icon={KeyRound} title="No requests">
              A clearance opens protected tables for a purpose and a time. A steward approves it.
            </Empty>
          }
        >
          {(items) => (
            <Table
              label="Clearances"
              rows={items.toSorted(waitingFirst)}
              columns={[
                { head: "Who", cell: (c) => <b>{c.user}</b> },
                {
                  head: "For",
                  cell: (c) => (
                    <>
                      <div class="mono">{c.scope}</div>
                      <small class="lines">{c.purpose}</small>
                      {c.note && <div class="bad">Note: {c.note}.</div>}
                    </>
                  ),
                },
                { head: "Requested", cell: (c) => <Time of={c.requested} /> },
                {
                  head: "Status",
                  cell: (c) => (
                    <span class="row">
                      <StatusBadge status={c.status} />
                      {(c.revoked_by ?? c.approved_by) && <small>by {c.revoked_by ?? c.approved_by}</small>}
                    </span>
                  ),
                },
                {
                  head: "Ends",
                  cell: (c) => c.status !== "revoked" && (isSet(c.expires) ? <Time of={c.expires} /> : `${c.for} after approval`),
                },
                {
                  head: "Actions",
                  hideHead: true,
                  cell: (c) => (
                    <div class="row end">
                      {c.status === "requested" && c.user !== me.name && me.may("approve_clearance") && (
                        <Button tone="primary" onClick={() => decide.run(c.id, "approve")}>
                          Approve
                        </Button>
                      )}
                      {(c.status === "requested" || c.status === "approved") && (
                        <Button onClick={() => decide.run(c.id, "revoke")}>
                          {c.status === "approved" ? "Revoke" : c.user === me.name ? "Withdraw" : "Refuse"}
                        </Button>
                      )}
                    </div>
                  ),
                },
              ]}
            />
          )}
        </Await>
        <p class="footnote">Your standing clearance: {me.clearance?.map((s) => (s === "*" ? "everything" : s)).join(", ") || "none"}.</p>
      </Card>
      {(asking || scope) && <RequestDialog scope={scope ?? ""} onClose={close} onSent={clearances.reload} />}
    </>
  );
}
