// The buttons that make Python write a file, and what came of each.

import { button, element, fill, sentence } from "../elements.js";
import { bringIntoSight } from "./messages.js";

/** @import { Export } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

/**
 * @param {Widget} widget
 * @param {string} label
 * @param {Export} what
 */
export function exportButton(widget, label, what) {
  return button(label, `export ${label}`, () => widget.send({ do: "export", what }));
}

/** @param {Widget} widget */
export function exportsPart(widget) {
  const part = element("div", "oi-notice oi-exported");
  part.setAttribute("role", "log");
  let dismissed = 0;
  function paint() {
    const all = widget.get("_exports");
    const lines = all.slice(dismissed).map(({ text, state }) => {
      const isLost = state === "pending" && !widget.choices.hasKernel;
      return sentence(isLost ? "An export did not finish: the kernel is gone." : text, "div", `oi-${state}`);
    });
    const dismiss = () => {
      dismissed = all.length;
      widget.focus();
      paint();
    };
    const isDone = lines.length > 0 && all.every(({ state }) => state !== "pending");
    fill(part, isDone && button("✕", "dismiss", dismiss, "oi-link"), lines);
    part.scrollTop = part.scrollHeight;
  }
  widget.watch(["_exports", "hasKernel"], paint);
  widget.on("_exports", () => widget.get("_exports").at(-1)?.state === "pending" && bringIntoSight(widget, part));
  return part;
}
