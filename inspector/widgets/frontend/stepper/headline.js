// The banner above the picture: the step's verdict, or the conclusion for the model as loaded.

import { banner, element, fill } from "../elements.js";
import { SIGNS } from "../wording.js";
import { exportButton } from "./exports.js";

/** @import { SweepDone, Verdict } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function headlinePart(widget) {
  const part = element("div", "oi-headline");
  widget.watch(["position", "_verdict", "_sweep"], () => {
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
function verdictBanner(widget, { status, finding, headline }) {
  const tone = finding ? "changed" : status;
  const made = banner(tone, `${SIGNS[tone]} ${status}`, headline);
  if (finding) {
    made.prepend(exportButton(widget, "repro", "repro"));
  }
  return made;
}

/** @param {Widget} widget */
function bannerWithoutVerdict(widget) {
  const sweep = widget.get("_sweep");
  if (widget.get("position") === 0) {
    if (sweep.done) {
      return conclusionBanner(widget, sweep);
    }
    if (sweep.failed) {
      return banner("plain", "", "Not checked.");
    }
  }
  return banner("plain", "", "Checking…");
}

/**
 * @param {Widget} widget
 * @param {SweepDone} sweep
 */
function conclusionBanner(widget, { findings, conclusion, is_open }) {
  if (findings.length === 0) {
    return banner(is_open ? "not-run" : "same", conclusion);
  }
  const made = banner("changed", conclusion, findings[0].text);
  if (findings[0].node) {
    made.prepend(exportButton(widget, "repro", "repro"));
  }
  return made;
}
