// The keyboard.

import { goToNextFinding, goToStep, select, stepBy, visit } from "./navigation.js";
import { focusSearch } from "./search.js";

/** @import { Widget } from "./widget.js" */

export const KEYS_HELP = "Keys: ← → step, Home and End, n next finding, o overview, / search, Esc deselect";

/** @type {Partial<Record<string, (widget: Widget) => void>>} */
const ACTIONS = {
  ArrowLeft: (widget) => stepBy(widget, -1),
  ArrowRight: (widget) => stepBy(widget, 1),
  Home: (widget) => goToStep(widget, 0),
  End: (widget) => goToStep(widget, Infinity),
  Escape: (widget) => select(widget, null),
  n: goToNextFinding,
  o: (widget) => visit(widget, { mode: "overview" }),
  "/": focusSearch,
};

/** @param {Widget} widget */
export function listenToKeys(widget) {
  widget.root.dataset.lmSuppressShortcuts = "true"; // or typing `b` in a field inserts a cell
  widget.root.tabIndex = 0;
  widget.root.addEventListener("keydown", (event) => {
    const action = ACTIONS[event.key];
    if (action && isOurs(event)) {
      event.preventDefault();
      event.stopPropagation();
      action(widget);
    }
  });
}

/** @param {KeyboardEvent} event */
function isOurs({ target, ctrlKey, metaKey, altKey }) {
  const isInField = target instanceof Element && target.matches("input, select");
  return !(isInField || ctrlKey || metaKey || altKey);
}
