// Fields in which to try a step on other inputs.

import { button, element, field } from "../../elements.js";

/** @import { Verdict } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */

/**
 * @param {Widget} widget
 * @param {Verdict} verdict
 */
export function inputEditor(widget, { position, inputs, edited }) {
  const fields = inputs.map(({ name, label, text }) =>
    field(`values of ${label}`, { value: edited?.texts[name] ?? text }),
  );
  const lines = inputs.map(({ label, type }, i) =>
    element("label", "", element("code", "", label), ` ${type}`, fields[i]),
  );

  function run() {
    const texts = Object.fromEntries(inputs.map(({ name }, i) => [name, fields[i].value]));
    widget.send({ do: "edit", position, inputs: texts });
  }
  for (const each of fields) {
    each.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") {
        run();
      }
    });
  }
  const buttons = [
    button("run", "run on these values", run),
    edited && button("reset", "back to the real values", () => widget.send({ do: "reset" })),
  ];
  const editor = element("details", "oi-editor", element("summary", "", "edit inputs"), lines, buttons);
  editor.open = Boolean(edited);
  return editor;
}
