// The keyboard.

import { takeKeys, takesText } from "../notebook.js";
import { goToNextFinding, goToStep, select, stepBy, visit } from "./navigation.js";
import { toggleTable } from "./node_table.js";
import { stepSample } from "./samples.js";
import { focusSearch } from "./search.js";

/** @import { Widget } from "./widget.js" */

export const KEYS_HELP =
  "Keys: ← → step, Home and End, [ ] sample, n next finding, o overview, t table, / search, " +
  "↑ ↓ in a list, Esc deselect or leave";

/** @type {Partial<Record<string, (widget: Widget) => void>>} */
const ACTIONS = {
  ArrowLeft: (widget) => stepBy(widget, -1),
  ArrowRight: (widget) => stepBy(widget, 1),
  Home: (widget) => goToStep(widget, 0),
  End: (widget) => goToStep(widget, Infinity),
  "[": (widget) => stepSample(widget, -1),
  "]": (widget) => stepSample(widget, 1),
  n: goToNextFinding,
  o: (widget) => visit(widget, { mode: "overview" }),
  t: toggleTable,
  "/": focusSearch,
};

/** @param {Widget} widget */
export function listenToKeys(widget) {
  takeKeys(widget.root, ({ key, target }) => {
    if (key === "Escape") {
      return backOut(widget, target);
    }
    const action = takesText(target) ? undefined : ACTIONS[key];
    action?.(widget);
    return action !== undefined;
  });
}

/**
 * First out of a field or its hits, and then out of the selection.
 * @param {Widget} widget
 * @param {EventTarget | null} target
 */
function backOut(widget, target) {
  if (takesText(target) || (target instanceof Element && target.closest(".oi-search"))) {
    widget.focus();
    return true;
  }
  const hasSelection = widget.get("selection") !== null && widget.choices.hasKernel;
  if (hasSelection) {
    select(widget, null);
  }
  return hasSelection;
}
