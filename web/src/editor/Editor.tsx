import { acceptCompletion, autocompletion, closeBrackets, insertBracket } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { Compartment, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

export type Mark = { line: number; message: string; severity?: "error" | "warning" };
type Props = { label: string; value: string; language: Extension; marks?: Mark[]; onChange: (text: string) => void; onRun: () => void };

const colours = HighlightStyle.define([
  { tag: tags.keyword, class: "syntax-keyword" },
  { tag: [tags.propertyName, tags.typeName], class: "syntax-key" },
  { tag: [tags.string, tags.number, tags.bool, tags.null], class: "syntax-literal" },
  { tag: [tags.comment, tags.punctuation], class: "syntax-quiet" },
]);
/** Left to itself, Chromium keeps the look of text that is typed over in a style attribute, which the content security policy refuses. */
const typeOver = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
    view.dispatch(
      insertBracket(view.state, data) ??
        view.state.update(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true }),
    );
    return true;
  },
});
const settings = new Compartment();

/** Tab is left to move the focus, unless it accepts a completion. */
export function Editor({ label, value, language, marks, onChange, onRun }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef({ value, onChange, onRun });
  latest.current = { value, onChange, onRun };

  useLayoutEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: latest.current.value,
      extensions: [
        EditorView.cspNonce.of(document.querySelector<HTMLMetaElement>("meta[name=csp-nonce]")?.content ?? ""),
        EditorView.contentAttributes.of({ "aria-label": label }),
        EditorView.updateListener.of((update) => update.docChanged && latest.current.onChange(update.state.doc.toString())),
        keymap.of([
          { key: "Mod-Enter", run: () => (latest.current.onRun(), true) },
          { key: "Tab", run: acceptCompletion },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        [EditorView.lineWrapping, lineNumbers(), lintGutter(), syntaxHighlighting(colours), bracketMatching()],
        [typeOver, history(), indentOnInput(), closeBrackets(), autocompletion({ icons: false }), settings.of([])],
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [label]);

  useLayoutEffect(() => view.current?.dispatch({ effects: settings.reconfigure(language) }), [language]);

  useLayoutEffect(() => {
    const editor = view.current;
    if (editor && editor.state.doc.toString() !== value)
      editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: value } });
  }, [value]);

  useEffect(() => {
    const editor = view.current;
    if (!editor || !marks) return;
    const { doc } = editor.state;
    const diagnostics = marks.map(({ line, message, severity = "error" }) => {
      const { from, to, text } = doc.line(Math.max(1, Math.min(doc.lines, line)));
      return { from: from + Math.max(0, text.search(/\S/)), to, message, severity };
    });
    editor.dispatch(setDiagnostics(editor.state, diagnostics));
  }, [marks]);

  return <div class="editor" ref={parent} />;
}
