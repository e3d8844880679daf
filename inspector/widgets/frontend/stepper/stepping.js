// The buttons and the slider that move through the steps, and the progress of the check.

import { button, element, field, fill, row, sentence } from "../elements.js";
import { withCommas } from "../wording.js";
import { KEYS_HELP } from "./keys.js";
import { goToNextFinding, goToStep, stepBy } from "./navigation.js";
import { FINDING } from "./timeline.js";

/** @import { SweepDone } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function steppingPart(widget) {
  const nextFinding = button("next finding", "next finding", () => goToNextFinding(widget), "oi-primary");
  return row(controls(widget), nextFinding, progress(widget));
}

/** @param {Widget} widget */
function controls(widget) {
  const made = element(
    "fieldset",
    "oi-stepping",
    button("|◀", "first", () => goToStep(widget, 0)),
    button("◀", "back", () => stepBy(widget, -1)),
    counter(widget),
    button("▶", "next", () => stepBy(widget, 1)),
    button("▶|", "last", () => goToStep(widget, Infinity)),
    slider(widget),
  );
  widget.watch(["_header", "hasKernel"], () => {
    made.hidden = widget.get("_header").compares;
    made.disabled = widget.get("_header").is_tracing || !widget.choices.hasKernel;
  });
  return made;
}

/** @param {Widget} widget */
function counter(widget) {
  const made = element("span", "oi-counter");
  made.title = KEYS_HELP;
  widget.watch(["_header", "position"], () => {
    const { steps, is_tracing } = widget.get("_header");
    fill(made, `step ${withCommas(widget.get("position"))} of ${is_tracing ? "…" : withCommas(steps)}`);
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
  widget.watch(["_header", "_sweep", "_failures", "hasKernel"], () => {
    widget.root.dataset.checked = String(Boolean(widget.get("_sweep").done));
    fill(made, progressText(widget));
  });
  return made;
}

/** @param {Widget} widget */
function progressText(widget) {
  const sweep = widget.get("_sweep");
  const { steps, samples, is_tracing } = widget.get("_header");
  if (sweep.done) {
    return sentence([sweep.conclusion, whereFindingsAre(sweep)].filter(Boolean).join(" "));
  }
  const share = `${withCommas(sweep.checked ?? 0)} of ${withCommas(steps)}`;
  const sample = samples > 1 ? `sample ${withCommas((sweep.sample ?? 0) + 1)} of ${withCommas(samples)}, step ` : "";
  const checking = `${sweep.seeking ? "seeking" : "checking"} ${sample}${share}…`;
  return widget.awaiting("sweep", is_tracing ? "running the passes…" : checking);
}

/**
 * Or they would seem to be those of the step shown.
 * @param {SweepDone} sweep
 */
function whereFindingsAre({ badges }) {
  const first = badges.indexOf(FINDING) + 1;
  return first > 0 && `${badges.includes(FINDING, first) ? "The first" : "It"} is at step ${withCommas(first)}.`;
}
