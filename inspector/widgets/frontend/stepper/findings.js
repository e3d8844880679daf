// The lists of findings and of refusals, which the timeline and the summary both show.

import { button, element, sentence } from "../elements.js";
import { times } from "../wording.js";
import { goToStep, select, visit } from "./navigation.js";

/** @import { Finding, Refusal } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

const FINDING_CHIP = "oi-chip oi-changed";

/**
 * @param {Widget} widget
 * @param {Finding[]} findings
 */
export function findingList(widget, findings) {
  return findings.map((finding) => {
    const nextStep = finding.next_step && sentence(finding.next_step, "div", "oi-next-step");
    return element("div", "", findingChips(widget, finding), " ", sentence(finding.text), nextStep);
  });
}

/**
 * @param {Widget} widget
 * @param {Finding} finding
 */
function findingChips(widget, { position, node, count }) {
  const chips = [];
  if (position) {
    const name = `go to the finding at step ${position}`;
    chips.push(button(`✕ step ${position}${times(count)}`, name, () => goToStep(widget, position), FINDING_CHIP));
  }
  if (node) {
    chips.push(button(`✕ node${times(count)}`, `go to ${node}`, () => select(widget, node), FINDING_CHIP));
  }
  return chips;
}

/**
 * @param {Widget} widget
 * @param {Refusal[]} refusals
 */
export function refusalList(widget, refusals) {
  const lines = refusals.map(({ gate, count, index, text }) => {
    const show = () => visit(widget, { mode: "refusal", refusal: index });
    const chip = button(`⊘ ${gate}${times(count)}`, `show the ${gate} refusal`, show, "oi-chip");
    return element("div", "", chip, " ", sentence(text));
  });
  return element("div", "oi-refusals", lines);
}
