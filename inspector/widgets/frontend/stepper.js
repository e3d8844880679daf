// The stepper's layout. Each part builds its own elements, and repaints them when what it shows changes.

import { element, fill, row } from "./elements.js";
import { exportButton } from "./stepper/exports.js";
import { headlinePart } from "./stepper/headline.js";
import { listenToKeys } from "./stepper/keys.js";
import { errorPart, noticePart } from "./stepper/messages.js";
import { picturePart } from "./stepper/picture/picture.js";
import { searchPart } from "./stepper/search.js";
import { steppingPart } from "./stepper/stepping.js";
import { tabsPart } from "./stepper/tabs/tabs.js";
import { timelinePart } from "./stepper/timeline.js";
import { stillHider, titlePart } from "./stepper/title.js";
import { Widget } from "./stepper/widget.js";

/** @import { Model, StepperTraits } from "./protocol.js" */

/** @param {{ model: Model<StepperTraits>, el: HTMLElement }} context */
export function render({ model, el }) {
  const widget = new Widget(model, element("div", "onnx-inspector"));
  const picture = picturePart(widget);
  const exports = ["export ", exportButton(widget, "SVG", "svg"), exportButton(widget, "ONNX", "onnx")];
  fill(
    widget.root,
    stillHider(widget),
    titlePart(widget),
    steppingPart(widget),
    timelinePart(widget),
    errorPart(widget),
    headlinePart(widget),
    picture.caption,
    row(picture.crumbs, element("span", "oi-tools", searchPart(widget), picture.colouring)),
    picture.panels,
    row(picture.legend, element("span", "oi-exports", exports)),
    noticePart(widget),
    tabsPart(widget),
  );
  listenToKeys(widget);
  el.append(widget.root);
  return picture.release;
}
