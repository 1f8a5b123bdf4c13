import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { withParams } from "./client";
import { useGet } from "./hooks";
import type { Page, Principal } from "./types";

const actions = [
  "approve_clearance",
  "cancel_run",
  "change_pipeline",
  "comment",
  "create_pipeline",
  "drop_table",
  "edit_comment",
  "erase",
  "maintain",
  "manage_clearances",
  "read_audit",
  "read_definition",
  "read_reads",
  "reclassify",
  "remove_tag",
  "request_clearance",
  "review_policy",
  "scan",
  "start_run",
  "validate",
  "write_glossary",
  "write_metadata",
] as const;
export type Permission = (typeof actions)[number];
export type May = (action: Permission) => boolean;

export const permissionsPath = (about: { dataset?: string; author?: string } = {}) =>
  withParams("/permissions", { actions: actions.join(), ...about });
export const mayOf =
  (page: Page<string>): May =>
  (action) =>
    page.items?.includes(action) ?? false;

export const Me = createContext<Principal & { may: May }>({ name: "", roles: [], clearance: [], may: () => false });
export const useMe = () => useContext(Me);

/** What the policy lets the user do with one dataset, or with someone's work. It only decides what is offered: the gate judges each call. */
export function useMay(about: { dataset?: string; author?: string } | undefined): May | undefined {
  const { data, error } = useGet<Page<string>>(about ? permissionsPath(about) : null);
  const { may } = useMe();
  return error ? may : data && mayOf(data);
}
