// The ways to move: to a step, a node or a place. Buttons, keys and pictures all go through these.

/** @import { Destination } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

/**
 * @param {Widget} widget
 * @param {Destination} place
 */
export function visit(widget, place) {
  widget.send({ do: "go", place });
}

/**
 * Going to the current step brings its picture back.
 * @param {Widget} widget
 * @param {number} position
 */
export function goToStep(widget, position) {
  const wanted = Math.max(0, Math.min(widget.get("_header").steps, position));
  if (widget.choices.tab === "node") {
    widget.choices.tab = "values";
  }
  if (wanted === widget.get("position")) {
    visit(widget, {});
    widget.announce("tab");
  } else {
    widget.set("position", wanted);
  }
}

/**
 * @param {Widget} widget
 * @param {number} steps
 */
export function stepBy(widget, steps) {
  goToStep(widget, widget.get("position") + steps);
}

/** @param {Widget} widget */
export function goToNextFinding(widget) {
  widget.send({ do: "next finding" });
}

/**
 * Selecting the selected node brings its tab back.
 * @param {Widget} widget
 * @param {string | null} node
 */
export function select(widget, node) {
  if (node === widget.get("selection")) {
    openTabOfSelection(widget);
  } else {
    widget.set("selection", node);
  }
}

/** @param {Widget} widget */
export function openTabOfSelection(widget) {
  widget.choices.tab = widget.get("selection") === null ? "values" : "node";
  widget.announce("tab");
}

/**
 * @param {Widget} widget
 * @param {string} node
 */
export function showNeighbourhood(widget, node) {
  visit(widget, { mode: "around", node });
}

/**
 * Selects it. If the picture does not have it, its neighbourhood is drawn.
 * @param {Widget} widget
 * @param {string} node
 */
export function goToNode(widget, node) {
  if (node === widget.get("selection")) {
    widget.send({ do: "reveal", node });
    widget.announce("selection");
  } else {
    select(widget, node);
  }
}

/**
 * The place of the picture that is shown.
 * @param {Widget} widget
 * @returns {Destination}
 */
export function lastPlace(widget) {
  return widget.picture?.place ?? {};
}
