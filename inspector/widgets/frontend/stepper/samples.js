// The switch between samples, which marks those that show the current finding.

import { button, element, fill, menu, offer, row, sentence } from "../elements.js";
import { SIGNS, withCommas } from "../wording.js";

/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function samplesPart(widget) {
  const choice = menu("sample", [], "", (index) => widget.set("sample", Number(index)));
  const next = button(`next ${SIGNS.changed}`, "next sample that shows the finding", () => goToNextShowing(widget));
  const remark = element("span", "oi-sample-remark");
  const controls = element(
    "fieldset",
    "oi-samples",
    "sample",
    button("◀", "previous sample", () => stepSample(widget, -1)),
    choice,
    button("▶", "next sample", () => stepSample(widget, 1)),
    next,
  );
  const part = row(controls, remark);
  widget.watch(["_header", "_showing", "position"], () => {
    const { samples } = widget.get("_header");
    part.hidden = samples < 2;
    offer(choice, options(samples, new Set(showing(widget))), String(widget.get("sample")));
    next.hidden = showing(widget).length === 0;
  });
  widget.watch(["_header", "_showing", "position", "sample", "_sample", "hasKernel"], () => {
    choice.value = String(widget.get("sample"));
    controls.disabled = !widget.choices.hasKernel;
    fill(remark, sentence(widget.inputsLabel ?? "…"), " ", element("span", "oi-faint", tally(widget)));
  });
  return part;
}

/**
 * Without a switch, this names the variation on which a verdict was reached.
 * @param {Widget} widget
 */
export function variationPart(widget) {
  const part = element("div", "oi-variation");
  widget.watch(["_header", "sample", "_sample"], () => {
    part.hidden = !widget.showsVariation;
    fill(part, widget.showsVariation && sentence(`Shown on ${widget.inputsLabel}.`));
  });
  return part;
}

/**
 * @param {Widget} widget
 * @param {number} steps
 */
export function stepSample(widget, steps) {
  widget.set("sample", Math.max(0, Math.min(widget.get("_header").samples - 1, widget.get("sample") + steps)));
}

/** @param {Widget} widget */
function showing(widget) {
  return widget.current("_showing")?.samples ?? [];
}

/** @param {Widget} widget */
function goToNextShowing(widget) {
  const samples = showing(widget);
  widget.set("sample", samples.find((index) => index > widget.get("sample")) ?? samples[0]);
}

/**
 * Each starts with its number, so that typing that goes there.
 * @param {number} samples
 * @param {Set<number>} marked
 * @returns {[string, string][]}
 */
function options(samples, marked) {
  return Array.from({ length: samples }, (_, index) => {
    const mark = marked.has(index) ? ` ${SIGNS.changed}` : "";
    return [String(index), `${index + 1} of ${withCommas(samples)}${mark}`];
  });
}

/** @param {Widget} widget */
function tally(widget) {
  const samples = showing(widget);
  if (samples.length === 0) {
    return "";
  }
  const shows = samples.includes(widget.get("sample"));
  const others = samples.length - Number(shows);
  const rest = `${withCommas(others)} ${others === 1 ? "other does" : "others do"}`;
  return shows ? `shows the finding${others > 0 ? `, as ${rest}` : ""}.` : `does not show the finding, but ${rest}.`;
}
