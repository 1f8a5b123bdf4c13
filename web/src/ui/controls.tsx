import { LoaderCircle, type IconNode } from "lucide";
import { createElement, type ButtonHTMLAttributes, type ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { classes } from "./format";

export function Icon({ of, label, class: extra }: { of: IconNode; label?: string; class?: string }) {
  return (
    <svg class={classes("icon", extra)} viewBox="0 0 24 24" role={label ? "img" : undefined} aria-hidden={!label}>
      {label && <title>{label}</title>}
      {of.map(([tag, attributes]) => createElement(tag, { ...attributes }))}
    </svg>
  );
}

type ButtonProps = Pick<ButtonHTMLAttributes<HTMLButtonElement>, "onClick" | "disabled" | "title" | "aria-pressed" | "aria-expanded"> & {
  type?: "submit";
  icon?: IconNode;
  tone?: "primary" | "danger";
  busy?: boolean;
  children?: ComponentChildren;
};

export function Button({ icon, tone, busy, type, children, ...rest }: ButtonProps) {
  return (
    <button type={type ?? "button"} class={classes("button", tone)} aria-busy={busy} {...rest}>
      {busy ? <Icon of={LoaderCircle} class="spin" /> : icon && <Icon of={icon} />}
      {children}
    </button>
  );
}

export function IconButton({ icon, label, ...rest }: Omit<ButtonProps, "tone" | "busy"> & { icon: IconNode; label: string }) {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} {...rest}>
      <Icon of={icon} />
    </button>
  );
}

export function LinkButton({
  href,
  icon,
  tone,
  children,
}: {
  href: string;
  icon?: IconNode;
  tone?: "primary";
  children: ComponentChildren;
}) {
  return (
    <a class={classes("button", tone)} href={href}>
      {icon && <Icon of={icon} />}
      {children}
    </a>
  );
}

export function Field({ label, hint, children }: { label: string; hint?: ComponentChildren; children: ComponentChildren }) {
  return (
    <div class="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

type SelectProps = {
  name?: string;
  label?: string;
  value?: string;
  options: readonly (string | readonly [value: string, label: string])[];
  onChange?: (value: string) => void;
};

export function Select({ name, label, value, options, onChange }: SelectProps) {
  return (
    <select name={name} aria-label={label} value={value} onChange={(event) => onChange?.(event.currentTarget.value)}>
      {options.map((option) => {
        const [key, shown] = typeof option === "string" ? [option, option] : option;
        return (
          <option key={key} value={key}>
            {shown}
          </option>
        );
      })}
    </select>
  );
}

type SuggestProps = { name: string; options: string[]; defaultValue?: string; placeholder?: string; required?: boolean };

/** A text input that offers some values. */
export function Suggest({ options, ...rest }: SuggestProps) {
  const id = useId();
  return (
    <>
      <input type="text" list={id} autocomplete="off" {...rest} />
      <datalist id={id}>
        {options.map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </>
  );
}

export function Segmented<T extends string>({
  label,
  value,
  options,
  onChange,
}: {
  label: string;
  value: T;
  options: readonly (readonly [T, string])[];
  onChange: (value: T) => void;
}) {
  return (
    <div class="segmented" role="group" aria-label={label}>
      {options.map(([key, shown]) => (
        <button key={key} type="button" aria-pressed={key === value} onClick={() => onChange(key)}>
          {shown}
        </button>
      ))}
    </div>
  );
}

export function Form({
  onSubmit,
  class: layout = "stack",
  children,
}: {
  onSubmit: (form: FormData) => void;
  class?: string;
  children: ComponentChildren;
}) {
  return (
    <form
      class={layout}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(new FormData(event.currentTarget));
      }}
    >
      {children}
    </form>
  );
}

export const text = (form: FormData, name: string) => String(form.get(name) ?? "").trim();
export const list = (form: FormData, name: string) =>
  text(form, name)
    .split(",")
    .map((part) => part.trim())
    .filter(Boolean);
