// The stepper's layout. Each part builds its own elements, and repaints them when what it shows changes.

import { element, fill, row } from "./elements.js";
import { stillKeeper, whenKernelIsGone } from "./notebook.js";
import { diagnosisPart } from "./stepper/diagnosis.js";
import { errorPlotPart } from "./stepper/error_plot.js";
import { exportButton, exportsPart } from "./stepper/exports.js";
import { fixPart } from "./stepper/fix.js";
import { headlinePart } from "./stepper/headline.js";
import { inTabPart } from "./stepper/in_tab.js";
import { listenToKeys } from "./stepper/keys.js";
import { errorPart, kernelPart, noticePart } from "./stepper/messages.js";
import { nodeTablePart } from "./stepper/node_table.js";
import { picturePart } from "./stepper/picture/picture.js";
import { rankingPart } from "./stepper/ranking.js";
import { samplesPart, variationPart } from "./stepper/samples.js";
import { searchPart } from "./stepper/search.js";
import { steppingPart } from "./stepper/stepping.js";
import { TabLink } from "./stepper/tab_link.js";
import { tabsPart } from "./stepper/tabs/tabs.js";
import { timelinePart } from "./stepper/timeline.js";
import { titlePart } from "./stepper/title.js";
import { Widget } from "./stepper/widget.js";

/** @import { Model, StepperTraits } from "./protocol.js" */

/**
 * Once for a page, however many views of the widget that has.
 * @param {{ model: Model<StepperTraits> }} context
 */
export function initialize({ model }) {
  const link = new TabLink(model);
  return () => link.release();
}

/** @param {{ model: Model<StepperTraits>, el: HTMLElement }} context */
export function render({ model, el }) {
  const widget = new Widget(model, element("div", "onnx-inspector"));
  const picture = picturePart(widget);
  const table = nodeTablePart(widget);
  const exports = ["export ", exportButton(widget, "SVG", "svg"), exportButton(widget, "ONNX", "onnx")];
  fill(
    widget.root,
    stillKeeper(model),
    [titlePart(widget), kernelPart(widget), inTabPart(widget)],
    [diagnosisPart(widget), fixPart(widget)],
    steppingPart(widget),
    samplesPart(widget),
    timelinePart(widget),
    errorPart(widget),
    headlinePart(widget),
    variationPart(widget),
    picture.caption,
    row(picture.crumbs, element("span", "oi-tools", searchPart(widget), picture.colouring, table.toggle)),
    element("div", "oi-stage", picture.panels, table.panel),
    row(picture.legend, element("span", "oi-exports", exports)),
    [noticePart(widget), exportsPart(widget), errorPlotPart(widget), rankingPart(widget)],
    tabsPart(widget),
  );
  listenToKeys(widget);
  el.append(widget.root);
  const stopListening = whenKernelIsGone(model, el, () => widget.choose("hasKernel", false));
  return () => [picture.release, stopListening].forEach((release) => release());
}
