// The lists of findings and of refusals, which the timeline and the summary both show.

import { button, element, sentence } from "../elements.js";
import { item, longList } from "../lists.js";
import { times } from "../wording.js";
import { goToNode, goToStep, visit } from "./navigation.js";

/** @import { Finding, Refusal } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

const FINDING_CHIP = "oi-chip oi-changed";
const FIRST_SHOWN = 8;

/**
 * @param {Widget} widget
 * @param {Finding[]} findings
 */
export function findingList(widget, findings) {
  /** @param {Finding} finding */
  function line(finding) {
    const nextStep = finding.next_step && sentence(`Next: ${finding.next_step}`, "div", "oi-next-step");
    return element("div", "", findingChip(widget, finding), " ", sentence(finding.text), nextStep);
  }
  const options = { name: "list of findings", first: FIRST_SHOWN, className: "oi-findings" };
  return longList(options, findings, (shown) => shown.map(line));
}

/**
 * @param {Widget} widget
 * @param {Finding} finding
 */
function findingChip(widget, { position, node, count }) {
  function go() {
    if (position) {
      goToStep(widget, position);
    } else if (node) {
      goToNode(widget, node);
    }
    widget.send({ do: "sample of the finding" });
  }
  if (position) {
    const name = `go to the finding at step ${position}`;
    return item(button(`✕ step ${position}${times(count)}`, name, go, FINDING_CHIP));
  }
  return node && item(button(`✕ node${times(count)}`, `go to ${node}`, go, FINDING_CHIP));
}

/**
 * @param {Widget} widget
 * @param {Refusal[]} refusals
 */
export function refusalList(widget, refusals) {
  /** @param {Refusal} refusal */
  function line({ gate, count, index, text }) {
    const show = () => visit(widget, { mode: "refusal", refusal: index });
    const chip = button(`⊘ ${gate}${times(count)}`, `show the ${gate} refusal`, show, "oi-chip");
    return element("div", "", item(chip), " ", sentence(text));
  }
  const options = { name: "list of refusals", first: FIRST_SHOWN, className: "oi-refusals" };
  return longList(options, refusals, (shown) => shown.map(line));
}
