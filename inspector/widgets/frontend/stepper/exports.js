// A button that makes Python write a file.

import { button } from "../elements.js";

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
