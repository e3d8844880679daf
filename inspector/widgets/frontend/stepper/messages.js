// Errors and notices from Python.

import { element, fill, sentence } from "../elements.js";

/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function errorPart(widget) {
  const part = element("div", "oi-error");
  part.setAttribute("role", "alert");
  widget.watch(["_header", "_error"], () => {
    const lines = [widget.get("_header").failure, widget.get("_error")].map((text) => text && sentence(text, "div"));
    fill(part, lines);
  });
  return part;
}

/** @param {Widget} widget */
export function noticePart(widget) {
  const part = element("div", "oi-notice");
  part.setAttribute("role", "status");
  widget.watch(["_notice"], () => fill(part, widget.get("_notice")));
  return part;
}
