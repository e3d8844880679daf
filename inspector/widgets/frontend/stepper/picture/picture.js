// The picture of the current place, with its caption, crumbs, choice of colours and legend.

import { button, element, fill, menu, offer, segments, sentence, swatch } from "../../elements.js";
import { visit } from "../navigation.js";
import { Panels } from "./panels.js";

/** @import { Picture } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */

const HINT = " Click a box to select it, double-click to enter it.";

/** @param {Widget} widget */
export function picturePart(widget) {
  const panels = new Panels(widget);
  const caption = element("div", "oi-caption");
  const crumbs = element("span", "oi-crumbs");
  const colouring = colourMenu(widget);
  const legend = element("div", "oi-legend");
  let painted = ""; // one that was sent ahead comes again
  widget.on("selection", () => panels.showSelection());
  widget.watch(["position", "_picture"], () => {
    const { picture } = widget;
    // The old picture stays, dimmed, until the new one comes.
    for (const part of [panels.element, caption, crumbs, legend]) {
      part.classList.toggle("oi-stale", !picture);
    }
    if (picture && JSON.stringify(picture) !== painted) {
      painted = JSON.stringify(picture);
      panels.show(picture);
      fill(caption, sentence(picture.caption), picture.place.mode === "overview" && picture.panels.length > 0 && HINT);
      fill(crumbs, waysOut(widget, picture));
      fill(legend, picture.legend.map(swatch));
      requestAnimationFrame(() => markPainted(widget, picture));
    }
  });
  return { panels: panels.element, caption, crumbs, colouring, legend, release: () => panels.release() };
}

/**
 * Tests and benchmarks wait for these attributes.
 * @param {Widget} widget
 * @param {Picture} picture
 */
function markPainted({ root }, { position, place }) {
  root.dataset.step = String(position);
  root.dataset.mode = place.mode;
}

/**
 * @param {Widget} widget
 * @param {Picture} picture
 */
function waysOut(widget, { position, place, crumbs }) {
  const trail = crumbs.map(({ label, place: there }, i) => [
    i > 0 && "›",
    button(label, `show ${label}`, () => visit(widget, there), "oi-link"),
  ]);
  return [
    position > 0 && segments(["step", "overview"], place.mode, (mode) => visit(widget, { mode })),
    trail,
    place.mode === "refusal" && position === 0 && button("overview", "overview", () => visit(widget, {})),
    place.mode === "around" && [
      button("− hop", "one hop less", () => visit(widget, { ...place, hops: Math.max(0, place.hops - 1) })),
      button("+ hop", "one hop more", () => visit(widget, { ...place, hops: place.hops + 1 })),
    ],
  ];
}

/** @param {Widget} widget */
function colourMenu(widget) {
  const made = menu("colour by", [], "", (by) => widget.send({ do: "colour", by }));
  widget.watch(["_colourings", "_picture"], () => {
    offer(made, widget.get("_colourings"), widget.get("_picture").colouring ?? made.value);
  });
  return element("span", "oi-colouring", "colour by ", made);
}
