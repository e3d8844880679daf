// The buttons and the slider that move through the steps, and the progress of the check.

import { button, element, field, fill, row } from "../elements.js";
import { KEYS_HELP } from "./keys.js";
import { goToNextFinding, goToStep, stepBy } from "./navigation.js";

/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function steppingPart(widget) {
  const nextFinding = button("next finding", "next finding", () => goToNextFinding(widget), "oi-primary");
  return row(controls(widget), nextFinding, progress(widget));
}

/** @param {Widget} widget */
function controls(widget) {
  const made = element(
    "span",
    "oi-stepping",
    button("|◀", "first", () => goToStep(widget, 0)),
    button("◀", "back", () => stepBy(widget, -1)),
    counter(widget),
    button("▶", "next", () => stepBy(widget, 1)),
    button("▶|", "last", () => goToStep(widget, Infinity)),
    slider(widget),
  );
  widget.watch(["_header"], () => {
    made.hidden = widget.get("_header").compares;
  });
  return made;
}

/** @param {Widget} widget */
function counter(widget) {
  const made = element("span", "oi-counter");
  made.title = KEYS_HELP;
  widget.watch(["_header", "position"], () => {
    fill(made, `step ${widget.get("position")} of ${widget.get("_header").steps}`);
  });
  return made;
}

/** @param {Widget} widget */
function slider(widget) {
  const made = field("step", { type: "range", min: "0" });
  made.addEventListener("input", () => goToStep(widget, Number(made.value)));
  widget.watch(["_header", "position"], () => {
    made.max = String(widget.get("_header").steps);
    made.value = String(widget.get("position"));
  });
  return made;
}

/** @param {Widget} widget */
function progress(widget) {
  const made = element("span", "oi-progress");
  widget.watch(["_header", "_sweep"], () => {
    widget.root.dataset.checked = String(Boolean(widget.get("_sweep").done));
    fill(made, progressText(widget));
  });
  return made;
}

/** @param {Widget} widget */
function progressText(widget) {
  const sweep = widget.get("_sweep");
  if (sweep.done) {
    return sweep.conclusion;
  }
  if (sweep.failed) {
    return "The check failed.";
  }
  return `${sweep.seeking ? "seeking" : "checking"} ${sweep.checked ?? 0} of ${widget.get("_header").steps}…`;
}
