// The first tab: the values of a step, or the summary for the model as loaded.

import { banner, button, element, row, sentence } from "../../elements.js";
import { SIGNS } from "../../wording.js";
import { findingList, refusalList } from "../findings.js";
import { select } from "../navigation.js";
import { inputEditor } from "./editor.js";
import { explorer, replaceExplorer } from "./explorer.js";
import { twoByTwo } from "./two_by_two.js";

/** @import { Widget } from "../widget.js" */
/** @import { OpenTab, Tab } from "./tabs.js" */

const MOST_REFUSALS = 5;
const LONGEST_NAME = 40;
const ELEMENTS_IN_TWO_BY_TWO = 5;

/** @type {Tab} */
export const valuesTab = {
  label: (widget) => (isAtStep(widget) ? "values" : "summary"),
  content: (widget) => (isAtStep(widget) ? stepValues(widget) : summary(widget)),
  showsDigits: isAtStep,
  updates: {
    _verdict: ({ repaint }) => repaint(),
    _step_values: updateExplorer,
    _sweep({ widget, repaint }) {
      if (!isAtStep(widget) && widget.get("_sweep").done) {
        repaint();
      }
    },
  },
};

/** @param {Widget} widget */
function isAtStep(widget) {
  return widget.get("position") > 0;
}

/** @param {Widget} widget */
function summary(widget) {
  const header = widget.get("_header");
  const sweep = widget.get("_sweep");
  const { findings = [], leads = [], notes = [] } = sweep.done ? sweep : {};
  return [
    widget.choices.filter !== "findings" && findingList(widget, findings),
    row(leads.map(([node, role]) => nodeChip(widget, `${role}: ${node.slice(-LONGEST_NAME)}`, node))),
    widget.choices.filter !== "refusals" && refusalList(widget, header.refusals.slice(0, MOST_REFUSALS)),
    [...notes, ...header.notes].map((note) => sentence(note, "div", "oi-faint")),
  ];
}

/** @param {Widget} widget */
function stepValues(widget) {
  const verdict = widget.current("_verdict");
  if (!verdict) {
    return null;
  }
  const { edited, parting } = verdict;
  const { rows, tables, columns } = edited ?? verdict;
  return [
    edited && banner(edited.status, `${SIGNS[edited.status]} ${edited.status}`, `On the edited values: ${edited.why}`),
    element("div", "oi-rows", rows),
    row(parting.map(([tensor, node]) => nodeChip(widget, `parts at ${tensor.slice(-LONGEST_NAME)}`, node))),
    tables.map((tensor) => twoByTwo(tensor, columns, widget.choices.digits)),
    sentence(verdict.details.join(" "), "div", "oi-details"),
    verdict.inputs.length > 0 && inputEditor(widget, verdict),
    hasMoreToExplore(widget) && explorer(widget, "_step_values"),
  ];
}

/**
 * @param {Widget} widget
 * @param {string} label
 * @param {string} node
 */
function nodeChip(widget, label, node) {
  return button(label, `go to ${node}`, () => select(widget, node), "oi-chip");
}

/** @param {Widget} widget */
function hasMoreToExplore(widget) {
  return (widget.current("_step_values")?.summary?.size ?? 0) > ELEMENTS_IN_TWO_BY_TWO;
}

/**
 * Touches only the explorer, so that text in the editor above it is kept.
 * @param {OpenTab} open
 */
function updateExplorer({ widget, results }) {
  const made = explorer(widget, "_step_values");
  if (!made) {
    return;
  }
  const wasShown = replaceExplorer(results, made);
  if (!wasShown && hasMoreToExplore(widget) && widget.current("_verdict")) {
    results.append(made);
  }
}
