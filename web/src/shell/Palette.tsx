import { Search } from "lucide";
import { useEffect, useState } from "preact/hooks";
import { withParams } from "../api/client";
import { useGet } from "../api/hooks";
import type { Found } from "../api/types";
import { hitLink, matchingColumns } from "../catalog/Catalog";
import { Icon } from "../ui/controls";
import { useModal } from "../ui/Dialog";
import { iconOf } from "../ui/labels";
import { Failure } from "../ui/states";
import { links, navigate } from "./router";
import { sections } from "./routes";

export function Palette({ onClose }: { onClose: () => void }) {
  const modal = useModal(onClose);
  const [typed, setTyped] = useState("");
  const [at, setAt] = useState(0);
  const [entered, setEntered] = useState(false);
  const q = typed.trim();
  const found = useGet<Found>(q ? withParams("/search", { q, limit: 8 }) : null, { keep: true, delay: 80 });
  const options = [
    ...sections.filter((s) => s.label.toLowerCase().startsWith(q.toLowerCase())).map((s) => ({ ...s, detail: "" })),
    ...(found.data?.items ?? []).map((hit) => ({
      label: hit.name,
      icon: iconOf(hit),
      href: hitLink(hit),
      detail: matchingColumns(hit) ?? hit.items?.[0]?.excerpt ?? hit.description ?? "",
    })),
    ...(q ? [{ label: `Search the catalog for “${q}”`, icon: Search, href: links.catalog({ q }), detail: "" }] : []),
  ];
  const chosen = Math.min(at, options.length - 1);
  const target = entered && !found.loading ? options[chosen]?.href : undefined;
  // Enter waits for the results of all that was typed.
  useEffect(() => {
    if (!target) return;
    onClose();
    navigate(target);
  }, [target, onClose]);

  function onKey(event: KeyboardEvent) {
    if (event.key === "ArrowDown") setAt((chosen + 1) % options.length);
    else if (event.key === "ArrowUp") setAt((chosen + options.length - 1) % options.length);
    else if (event.key === "Enter") setEntered(true);
    else return;
    event.preventDefault();
  }

  return (
    <dialog class="palette" aria-label="Search" {...modal}>
      <div class="row">
        <Icon of={Search} />
        <input
          role="combobox"
          aria-label="Search"
          aria-expanded="true"
          aria-controls="palette"
          aria-activedescendant={`palette-${chosen}`}
          placeholder="Tables, columns, terms, pages…"
          autofocus
          autocomplete="off"
          maxLength={1000}
          onKeyDown={onKey}
          onInput={(event) => {
            setTyped(event.currentTarget.value);
            setAt(0);
          }}
        />
        <kbd>Esc</kbd>
      </div>
      <Failure error={found.error} />
      <div id="palette" role="listbox" aria-label="Results">
        {options.map((option, i) => (
          <a
            key={option.href}
            id={`palette-${i}`}
            role="option"
            tabIndex={-1}
            aria-selected={i === chosen}
            href={option.href}
            onClick={onClose}
            onPointerMove={() => setAt(i)}
          >
            <Icon of={option.icon} />
            <span class="clip">{option.label}</span>
            <small class="clip grow">{option.detail}</small>
          </a>
        ))}
      </div>
    </dialog>
  );
}
