import { X } from "lucide";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../api/hooks";
import { Button, Form, IconButton } from "./controls";
import { Failure } from "./states";

/** The attributes of a dialog that is modal for as long as it is rendered. The browser keeps the focus in it, and gives it back. */
export function useModal(onClose: () => void) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    return () => dialog?.close();
  }, []);
  return {
    ref,
    onCancel: onClose,
    onMouseDown: (event: MouseEvent) => event.target === ref.current && !ref.current?.querySelector("form") && onClose(),
  };
}

type DialogProps = { title: string; onClose: () => void; children: ComponentChildren };

export function Dialog({ title, onClose, children }: DialogProps) {
  return (
    <dialog aria-label={title} {...useModal(onClose)}>
      <header>
        <h2 class="grow">{title}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      <div class="dialog-body stack">{children}</div>
    </dialog>
  );
}

type FormDialogProps = DialogProps & { submit: string; danger?: boolean; onSubmit: (form: FormData) => Promise<unknown> };

/** Closes once onSubmit has succeeded, and otherwise shows why not. */
export function FormDialog({ title, submit, danger, onSubmit, onClose, children }: FormDialogProps) {
  const action = useAction((form: FormData) => onSubmit(form).then(onClose));
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={action.run}>
        {children}
        <Failure error={action.error} />
        <div class="row end">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" tone={danger ? "danger" : "primary"} busy={action.busy}>
            {submit}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
