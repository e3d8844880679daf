// Own and accumulated error along the model's order, on a log scale. A click goes to the nearest node.

import { button, element, fill, row, sentence, svgElement } from "../elements.js";
import { goToNode } from "./navigation.js";

/** @import { ErrorPlot, PlotPoint } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

const [WIDTH, HEIGHT, LEFT, MARGIN] = [900, 150, 52, 8];
const SIGNS = ["●", "━"];
const LONGEST_NAME = 40;

/** @param {Widget} widget */
export function errorPlotPart(widget) {
  const part = element("figure", "oi-plot");
  widget.watch(["position", "selection", "_plot", "_picture", "_failures", "hasKernel"], () => {
    const plot = widget.current("_plot");
    part.hidden = !widget.get("_picture").has_plot;
    if (part.hidden || !plot) {
      fill(part, !part.hidden && widget.awaiting("errors", "Comparing numpy with WebGPU, node by node…"));
    } else {
      const hasCourse = plot.series.some(({ points }) => points.length > 1 && points.some(({ y }) => y > 0));
      fill(part, caption(widget, plot, hasCourse), hasCourse && chart(widget, plot));
    }
  });
  return part;
}

/**
 * @param {Widget} widget
 * @param {ErrorPlot} plot
 * @param {boolean} withLeads
 */
function caption(widget, { conclusion, first_finding, leads }, withLeads) {
  const chips = leads.map(([node, role]) => {
    const label = `${role}: ${node.length > LONGEST_NAME ? "…" : ""}${node.slice(-LONGEST_NAME)}`;
    return button(label, `go to the ${role}`, () => goToNode(widget, node), "oi-chip");
  });
  const position = widget.get("position");
  const text = widget.get("_header").compares ? conclusion : `${conclusion} ${first_finding}`; // or it is the headline
  const sample = widget.get("_header").samples > 1 ? ", on this sample" : "";
  const subject = `numpy against WebGPU, ${position > 0 ? `after step ${position}` : "as loaded"}${sample}: `;
  return element(
    "figcaption",
    "",
    row(element("span", "", element("strong", "", subject), sentence(text)), withLeads && chips),
  );
}

/**
 * @param {Widget} widget
 * @param {ErrorPlot} plot
 */
function chart(widget, { series, ticks, axis }) {
  const [own, accumulated] = series.map(({ points }) => points);
  const selected = [...own, ...accumulated].filter(({ node }) => node === widget.get("selection"));
  // Later nodes without any error are side branches, such as shape arithmetic. The line would zigzag down to them.
  const firstError = accumulated.findIndex(({ y }) => y > 0);
  const line = accumulated.filter(({ y }, i) => y > 0 || firstError < 0 || i < firstError);
  const svg = svgElement(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "plot of errors" },
    ticks.map(tick),
    svgElement("polyline", { class: "oi-accumulated", points: stairs(line).map(placeOf).join(" ") }),
    accumulated.map((point) => dot(point, "oi-accumulated", 1.5)),
    own.map((point) => (point.fault ? cross(point) : dot(point, "oi-own", 2.2))),
    selected.map((point) => dot(point, "oi-ring", 6)),
  );
  const readout = element("span", "oi-readout", selected.map(({ text }) => text).join(" · ") || axis);
  listen(widget, svg, [...own, ...accumulated], readout);
  const keys = series.map(({ label }, i) => element("span", `oi-key oi-key-${i}`, element("b", "", SIGNS[i]), label));
  return [svg, row(keys, own.some(({ fault }) => fault) && element("span", "oi-key", "✕ finding"), readout)];
}

/**
 * @param {Widget} widget
 * @param {SVGElement} svg
 * @param {PlotPoint[]} points
 * @param {HTMLElement} readout
 */
function listen(widget, svg, points, readout) {
  const resting = readout.textContent;
  /** @param {MouseEvent} event */
  function nearest({ clientX, clientY }) {
    const { x, y, width } = svg.getBoundingClientRect();
    const [left, top] = [clientX - x, clientY - y].map((offset) => (offset * WIDTH) / width);
    const distances = points.map(placeOf).map((place) => Math.hypot(place[0] - left, place[1] - top));
    return points[distances.indexOf(Math.min(...distances))];
  }
  svg.addEventListener("pointermove", (event) => fill(readout, nearest(event).text));
  svg.addEventListener("pointerleave", () => fill(readout, resting));
  svg.addEventListener("click", (event) => goToNode(widget, nearest(event).node));
}

/** @param {{ x: number, y: number }} point */
function placeOf({ x, y }) {
  return [LEFT + x * (WIDTH - LEFT - MARGIN), HEIGHT - MARGIN - y * (HEIGHT - 2 * MARGIN)];
}

/**
 * A slope would show a jump at one node as a slow rise over many.
 * @param {PlotPoint[]} points
 */
function stairs(points) {
  return points.flatMap((point, i) => (i > 0 ? [{ x: point.x, y: points[i - 1].y }, point] : [point]));
}

/** @param {[height: number, label: string]} entry */
function tick([height, label]) {
  const [, y] = placeOf({ x: 0, y: height });
  return [
    svgElement("line", { x1: LEFT, x2: WIDTH, y1: y, y2: y }),
    svgElement("text", { x: LEFT - 6, y: y + 3.5, "text-anchor": "end" }, label),
  ];
}

/**
 * @param {PlotPoint} point
 * @param {string} className
 * @param {number} r
 */
function dot(point, className, r) {
  const [cx, cy] = placeOf(point);
  return svgElement("circle", { class: className, cx, cy, r, "data-node": point.node });
}

/** @param {PlotPoint} point */
function cross(point) {
  const [x, y] = placeOf(point);
  return svgElement("path", { class: "oi-fault", d: `M${x - 4} ${y - 4}l8 8m0 -8l-8 8`, "data-node": point.node });
}
