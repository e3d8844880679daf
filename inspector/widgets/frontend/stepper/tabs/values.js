// The first tab: the values of a step, or the summary for the model as loaded.

import { banner, button, element, fill, row, sentence } from "../../elements.js";
import { SIGNS, counted } from "../../wording.js";
import { findingList, refusalList } from "../findings.js";
import { goToNode } from "../navigation.js";
import { editedState, inputEditor } from "./editor.js";
import { explorer, replaceExplorer } from "./explorer.js";
import { twoByTwo } from "./two_by_two.js";

/** @import { TwoByTwo, Verdict } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */
/** @import { OpenTab, Tab } from "./tabs.js" */

const LONGEST_NAME = 40;

/** @type {Tab} */
export const valuesTab = {
  label: (widget) => (isAtStep(widget) ? "values" : "summary"),
  content: (widget) => (isAtStep(widget) ? stepValues(widget) : summary(widget)),
  showsDigits: isAtStep,
  updates: {
    _verdict: ({ repaint }) => repaint(),
    _edited: ({ repaint }) => repaint(),
    _step_values: updateExplorer,
    _edited_values: updateExplorer,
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
    widget.choices.filter !== "refusals" && refusalList(widget, header.refusals),
    [...notes, ...header.notes].map((note) => sentence(note, "div", "oi-faint")),
  ];
}

/** @param {Widget} widget */
function stepValues(widget) {
  const verdict = widget.current("_verdict");
  if (!verdict) {
    return null;
  }
  const outdated = element("div", "oi-faint oi-outdated");
  const values = element("div", "oi-step-values", valuesOf(widget, verdict));
  const markOutdated = () => {
    const { edited, isOutdated } = editedState(widget, verdict);
    values.classList.toggle("oi-stale", isOutdated && edited !== null);
    fill(outdated, isOutdated && `Not run yet: press Enter. Below is ${edited ? "the last run" : "the real run"}.`);
  };
  markOutdated();
  return [verdict.inputs.length > 0 && inputEditor(widget, verdict, markOutdated), outdated, values];
}

/**
 * Those of the edited inputs, if any were sent. Nothing of the real run stands beside them.
 * @param {Widget} widget
 * @param {Verdict} verdict
 */
function valuesOf(widget, verdict) {
  const edited = widget.current("_edited");
  if (edited) {
    const { result } = edited;
    return result
      ? [
          banner(result.tone, `${SIGNS[result.tone]} ${result.title}`, `On the edited values: ${result.why}`),
          tablesOf(widget, result),
          explorerOf(widget),
        ]
      : banner("plain", "Nothing was run.", "Correct the text, or reset it.");
  }
  return [
    tablesOf(widget, verdict),
    row(verdict.parting.map(([tensor, node]) => nodeChip(widget, `parts at ${tensor.slice(-LONGEST_NAME)}`, node))),
    sentence(verdict.details.join(" "), "div", "oi-details"),
    explorerOf(widget),
  ];
}

/**
 * @param {Widget} widget
 * @param {TwoByTwo} shown
 */
function tablesOf(widget, { rows, tables, columns, tensors }) {
  const others = tensors - tables.length;
  return [
    element("div", "oi-rows", rows),
    tables.map((tensor) => twoByTwo(tensor, columns, widget.choices.digits)),
    others > 0 && element("div", "oi-faint", `The menu below has ${counted(others, "more tensor")}.`),
  ];
}

/**
 * @param {Widget} widget
 * @param {string} label
 * @param {string} node
 */
function nodeChip(widget, label, node) {
  return button(label, `go to ${node}`, () => goToNode(widget, node), "oi-chip");
}

/**
 * Only where the two-by-two leaves something out.
 * @param {Widget} widget
 */
function explorerOf(widget) {
  const edited = widget.current("_edited");
  const shown = edited ? edited.result : widget.current("_verdict");
  const isOfTheseTexts = JSON.stringify(widget.get("_edited_values").texts) === JSON.stringify(edited?.texts);
  if (!shown?.has_more || (edited && !isOfTheseTexts)) {
    return null;
  }
  return explorer(widget, edited ? "_edited_values" : "_step_values");
}

/**
 * Touches only the explorer, so that typing in the editor is not disturbed.
 * @param {OpenTab} open
 */
function updateExplorer({ widget, results }) {
  const made = explorerOf(widget);
  if (made && !replaceExplorer(results, made)) {
    results.querySelector(".oi-step-values")?.append(made);
  }
}
