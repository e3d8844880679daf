// Fields in which to try a step on other inputs. What is typed stays, whatever else is redrawn.

import { button, element, field, sentence } from "../../elements.js";

/** @import { EditableInput, Verdict } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */

/**
 * What Python made of the texts that it was sent. It is outdated once they are changed.
 * @param {Widget} widget
 * @param {Verdict} verdict
 */
export function editedState(widget, verdict) {
  const edited = widget.current("_edited");
  const texts = textsOf(widget, verdict);
  const ran = edited?.texts ?? realTexts(verdict);
  return { edited, isOutdated: verdict.inputs.some(({ name }) => texts[name] !== ran[name]) };
}

/**
 * @param {Widget} widget
 * @param {Verdict} verdict
 * @param {() => void} onInput
 */
export function inputEditor(widget, verdict, onInput) {
  const { position, inputs } = verdict;
  const run = () => widget.send({ do: "edit", position, inputs: textsOf(widget, verdict) });
  function reset() {
    draftOf(widget, verdict).clear();
    widget.send({ do: "reset" });
    widget.announce("_edited");
  }
  const lines = inputs.map((input) => line(widget, verdict, input, { run, onInput }));
  const buttons = [button("run", "run on these values", run), button("reset", "back to the real values", reset)];
  const editor = element("details", "oi-editor", element("summary", "", "edit inputs"), lines, buttons);
  editor.open = widget.choices.isEditing || widget.current("_edited") !== null;
  editor.addEventListener("toggle", () => {
    widget.choices.isEditing = editor.open;
  });
  return editor;
}

/**
 * @param {Widget} widget
 * @param {Verdict} verdict
 * @param {EditableInput} input
 * @param {{ run: () => void, onInput: () => void }} actions
 */
function line(widget, verdict, { name, label, type }, { run, onInput }) {
  const problem = widget.current("_edited")?.problems[name];
  const made = field(`values of ${label}`, { value: textsOf(widget, verdict)[name] });
  made.setAttribute("aria-invalid", String(Boolean(problem)));
  made.addEventListener("input", () => {
    draftOf(widget, verdict).set(name, made.value);
    onInput();
  });
  made.addEventListener("keydown", ({ key }) => key === "Enter" && run());
  return [
    element("label", "", element("code", "", label), ` ${type}`, made),
    problem && sentence(problem, "div", "oi-error oi-problem"),
  ];
}

/**
 * Only the fields that were typed in, as the others must follow a later verdict.
 * @param {Widget} widget
 * @param {Verdict} verdict
 */
function draftOf(widget, { position }) {
  const key = JSON.stringify([widget.get("_sides").shown, position, widget.get("sample")]);
  const draft = widget.drafts.get(key) ?? new Map(Object.entries(widget.current("_edited")?.texts ?? {}));
  widget.drafts.set(key, draft);
  return draft;
}

/**
 * @param {Widget} widget
 * @param {Verdict} verdict
 */
function textsOf(widget, verdict) {
  return { ...realTexts(verdict), ...Object.fromEntries(draftOf(widget, verdict)) };
}

/** @param {Verdict} verdict */
function realTexts({ inputs }) {
  return Object.fromEntries(inputs.map(({ name, text }) => [name, text]));
}
