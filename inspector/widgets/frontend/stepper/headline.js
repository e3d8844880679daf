// The banner above the picture: the step's verdict, or the conclusion for the model as loaded.

import { banner, element, fill } from "../elements.js";
import { SIGNS } from "../wording.js";
import { exportButton } from "./exports.js";

/** @import { SweepDone, Verdict } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function headlinePart(widget) {
  const part = element("div", "oi-headline");
  widget.watch(["position", "_verdict", "_sweep", "_failures", "hasKernel"], () => {
    const verdict = widget.current("_verdict");
    widget.root.dataset.verdict = verdict?.status ?? "";
    fill(part, verdict ? verdictBanner(widget, verdict) : bannerWithoutVerdict(widget));
  });
  return part;
}

/**
 * @param {Widget} widget
 * @param {Verdict} verdict
 */
function verdictBanner(widget, { tone, title, finding, headline }) {
  const made = banner(tone, `${SIGNS[tone]} ${title}`, headline);
  if (finding) {
    made.prepend(exportButton(widget, "repro", "repro"));
  }
  return made;
}

/** @param {Widget} widget */
function bannerWithoutVerdict(widget) {
  const sweep = widget.get("_sweep");
  const isAtStep = widget.get("position") > 0;
  if (!isAtStep && sweep.done) {
    return conclusionBanner(widget, sweep);
  }
  return banner("plain", "", widget.awaiting(isAtStep ? "verdict" : "sweep", "Checking…"));
}

/**
 * @param {Widget} widget
 * @param {SweepDone} sweep
 */
function conclusionBanner(widget, { findings, conclusion, is_open }) {
  if (findings.length === 0) {
    const { steps, compares, caveat } = widget.get("_header");
    if (steps === 0 && !compares && !is_open) {
      return banner("plain", conclusion, `No pass changed the model, so there was nothing to check. ${caveat}`);
    }
    return banner(is_open ? "not-run" : "same", conclusion, caveat);
  }
  const [{ position, node, text }] = findings;
  const made = banner("changed", conclusion, position ? `Step ${position}: ${text}` : text);
  if (node) {
    made.prepend(exportButton(widget, "repro", "repro"));
  }
  return made;
}
