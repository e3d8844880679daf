// What a fix reached, and its curve of accuracy against size. It stays above the steps, whichever is shown.

import { banner, element, fill, sentence, svgElement } from "../elements.js";
import { SIGNS } from "../wording.js";
import { goToStep } from "./navigation.js";

/** @import { Curve, Fix } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

const [WIDTH, HEIGHT, LEFT, MARGIN, BOTTOM] = [380, 150, 66, 12, 24];

/** @param {Widget} widget */
export function fixPart(widget) {
  const words = element("div", "oi-fix-words");
  const plot = element("figure", "oi-plot oi-curve");
  const part = element("div", "oi-fix", words, plot);
  widget.watch(["_header"], () => {
    const { fix } = widget.get("_header");
    part.hidden = !fix;
    fill(words, fix && fixBanner(fix));
  });
  widget.watch(["_header", "position"], () => {
    const curve = widget.get("_header").fix?.curve;
    plot.hidden = !curve;
    fill(plot, curve && chart(widget, curve));
  });
  return part;
}

/** @param {Fix} fix */
function fixBanner({ tone, title, text, remarks, list }) {
  const made = banner(tone, `${SIGNS[tone]} ${title}`, text);
  made.append(...remarks.map((remark) => sentence(remark, "div", "oi-faint")));
  if (list) {
    const code = element("pre", "oi-cure", list.code);
    made.append(element("details", "", element("summary", "", list.heading), sentence(list.why, "div"), code));
  }
  return made;
}

/**
 * @param {Widget} widget
 * @param {Curve} curve
 */
function chart(widget, { points, ticks, target, ends, axis }) {
  const [, targetY] = placeOf({ x: 0, y: target });
  const [chosenX, chosenY] = placeOf(points[widget.get("position")] ?? points[0]);
  const labels = { y: HEIGHT - 4, "text-anchor": "middle" };
  return svgElement(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "cosine against size, along the steps" },
    ticks.map(([height, label]) => {
      const [, y] = placeOf({ x: 0, y: height });
      const text = svgElement("text", { x: LEFT - 8, y: y + 3.5, "text-anchor": "end" }, label);
      return [svgElement("line", { x1: LEFT, x2: WIDTH, y1: y, y2: y }), text];
    }),
    svgElement("path", { class: "oi-target", d: `M${LEFT} ${targetY}H${WIDTH}` }),
    svgElement("text", { x: LEFT + 2, y: targetY - 3 }, "target cosine"),
    svgElement("polyline", { points: points.map(placeOf).join(" ") }),
    svgElement("circle", { class: "oi-ring", cx: chosenX, cy: chosenY, r: 7 }),
    points.map((point, position) => dot(widget, point, position)),
    svgElement("text", { ...labels, x: LEFT, "text-anchor": "end" }, ends[0]),
    svgElement("text", { ...labels, x: (LEFT + WIDTH - 16) / 2 }, axis),
    svgElement("text", { ...labels, x: WIDTH, "text-anchor": "end" }, ends[1]),
  );
}

/**
 * @param {Widget} widget
 * @param {Curve["points"][number]} point
 * @param {number} position
 */
function dot(widget, point, position) {
  const [cx, cy] = placeOf(point);
  const tip = svgElement("title", {}, `${position ? `Step ${position}` : "As converted"}: ${point.text}`);
  const made = svgElement("circle", { class: "oi-accumulated", cx, cy, r: 4.5, "data-position": position }, tip);
  made.addEventListener("click", () => goToStep(widget, position));
  return made;
}

/** @param {{ x: number, y: number }} point */
function placeOf({ x, y }) {
  return [LEFT + x * (WIDTH - LEFT - MARGIN), HEIGHT - BOTTOM - y * (HEIGHT - BOTTOM - MARGIN)];
}
