// The banner above the picture: the step's verdict, or the conclusion for the model as loaded.

import { banner, button, element, fill, sentence } from "../elements.js";
import { SIGNS, counted } from "../wording.js";
import { exportButton } from "./exports.js";
import { goToNode, goToStep } from "./navigation.js";

/** @import { SweepDone, Verdict } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function headlinePart(widget) {
  const part = element("div", "oi-headline");
  widget.watch(["position", "_header", "_verdict", "_sweep", "_failures", "hasKernel"], () => {
    const verdict = widget.current("_verdict");
    widget.root.dataset.verdict = verdict?.status ?? "";
    const measured = widget.get("_header").fix?.points[widget.get("position")];
    // A repair is meant to change values, so what it does to the outputs comes first.
    const isOfNote = !measured || verdict?.finding || verdict?.status === "not-run";
    fill(
      part,
      measured && banner("plain", "", measured),
      isOfNote && (verdict ? verdictBanner(widget, verdict) : bannerWithoutVerdict(widget)),
    );
  });
  return part;
}

/**
 * @param {Widget} widget
 * @param {Verdict} verdict
 */
function verdictBanner(widget, { tone, title, finding, headline, remarks }) {
  // Under a diagnosis, it must not be taken for a verdict on the session.
  const scope = widget.get("_header").diagnosis ? "This step, on our own kernels:" : "";
  const made = banner(tone, `${scope} ${SIGNS[tone]} ${title}`.trim(), headline);
  if (finding) {
    made.prepend(exportButton(widget, "repro", "repro"));
  }
  return [made, remarks.map((each) => banner(each.tone, `${each.title}:`, each.text))];
}

/** @param {Widget} widget */
function bannerWithoutVerdict(widget) {
  const sweep = widget.get("_sweep");
  const isAtStep = widget.get("position") > 0;
  if (!isAtStep && sweep.done) {
    return [conclusionBanner(widget, sweep), leftOutBanner(widget, sweep)];
  }
  return banner("plain", "", widget.awaiting(isAtStep ? "verdict" : "sweep", "Checking…"));
}

/**
 * @param {Widget} widget
 * @param {SweepDone} sweep
 */
function conclusionBanner(widget, { findings, conclusion, is_open, outputs, risks }) {
  if (findings.length === 0) {
    const { steps, compares, caveat, diagnosis } = widget.get("_header");
    if (diagnosis) {
      return banner("plain", "", "This is your model, before the session's optimisers.");
    }
    if (steps === 0 && !compares && !is_open) {
      return banner("plain", conclusion, `No pass changed the model, so there was nothing to check. ${caveat}`);
    }
    const risky = risks > 0 && `${counted(risks, "step")} could change other values: see the summary below.`;
    return banner(is_open ? "not-run" : "same", conclusion, [outputs, risky, caveat].filter(Boolean).join(" "));
  }
  const [{ position, node, text }] = findings;
  const made = banner("changed", conclusion, position ? `Step ${position}: ${text}` : text);
  if (!text.includes(outputs)) {
    made.append(sentence(outputs, "div"));
  }
  if (node) {
    made.prepend(exportButton(widget, "repro", "repro"));
  }
  return made;
}

/**
 * @param {Widget} widget
 * @param {SweepDone} sweep
 */
function leftOutBanner(widget, { left_out, first_left_out }) {
  if (left_out.length === 0) {
    return null;
  }
  const made = banner("not-run", `${SIGNS["not-run"]} Incomplete.`);
  made.classList.add("oi-left-out");
  if (first_left_out) {
    const { position, node = "" } = first_left_out;
    const go = () => (position ? goToStep(widget, position) : goToNode(widget, node));
    const chip = button("go there", "go to the first that was left out", go, "oi-chip");
    made.prepend(element("span", "oi-go-there", chip));
  }
  made.append(...left_out.map((text) => sentence(text, left_out.length > 1 ? "div" : "span")));
  return made;
}
