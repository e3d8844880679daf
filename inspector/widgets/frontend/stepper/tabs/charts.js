// The explorer's histogram and heat map.

import { element, field } from "../../elements.js";

/** @import { Heat, Histogram } from "../../protocol.js" */

const NOT_FINITE = -1;
const DARKEST_SHADE = 99;

/**
 * @param {Histogram} histogram
 * @param {string[]} labels
 */
export function histogram({ low, high, counts }, labels) {
  const tallest = Math.log1p(Math.max(...counts.flat()));
  const bins = counts[0].map((_, bin) => {
    const bars = counts.map((series, i) => {
      const bar = element("i", `oi-series-${i}`);
      bar.title = `${labels[i]}: ${series[bin]}`;
      bar.style.height = `${(100 * Math.log1p(series[bin])) / tallest}%`;
      return bar;
    });
    return element("span", "", bars);
  });
  const keys = labels.map((label, i) => element("span", "oi-key", element("i", `oi-series-${i}`), label));
  return element(
    "figure",
    "oi-histogram",
    element("figcaption", "", "histogram, log counts ", keys),
    element("div", "oi-bars", bins),
    element("div", "oi-axis", element("span", "", low), element("span", "", high)),
  );
}

/**
 * @param {Heat} heat
 * @param {(slice: number[]) => void} showSlice
 */
export function heatMap(heat, showSlice) {
  const hasHoles = heat.shades.some((row) => row.includes(NOT_FINITE));
  const caption = `${heat.of}, up to ${heat.largest}${hasHoles ? "; purple is NaN or infinite" : ""}`;
  const indices = heat.outer.map((_, axis) => [indexField(heat, axis, showSlice), ", "]);
  return element(
    "figure",
    "oi-heat",
    element("figcaption", "", caption),
    heatCanvas(heat),
    element("div", "oi-axis", element("span", "", "slice [", indices, ":, :]"), heat.shape.join(" × ")),
  );
}

/** @param {Heat} heat */
function heatCanvas({ shades, slice, steps }) {
  const canvas = element("canvas");
  canvas.width = shades[0].length;
  canvas.height = shades.length;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  for (const [y, row] of shades.entries()) {
    for (const [x, shade] of row.entries()) {
      pen.fillStyle = colourOf(shade);
      pen.fillRect(x, y, 1, 1);
    }
  }
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const y = Math.floor((offsetY * canvas.height) / canvas.clientHeight);
    const x = Math.floor((offsetX * canvas.width) / canvas.clientWidth);
    const first = [...slice, y * steps[0], x * steps[1]];
    canvas.title = `from [${first.join(",")}], ${steps.join("×")} elements`;
  });
  return canvas;
}

/**
 * Only zero is left blank, so that the smallest difference shows.
 * @param {number} shade
 */
function colourOf(shade) {
  if (shade === NOT_FINITE) {
    return "#7a3fb0";
  }
  const opacity = shade === 0 ? 0 : 0.12 + (0.88 * shade) / DARKEST_SHADE;
  return `rgb(214 70 20 / ${opacity})`;
}

/**
 * @param {Heat} heat
 * @param {number} axis
 * @param {(slice: number[]) => void} showSlice
 */
function indexField({ outer, slice }, axis, showSlice) {
  const made = field(`index on axis ${axis}`, {
    type: "number",
    min: "0",
    max: String(outer[axis] - 1),
    value: String(slice[axis]),
    disabled: outer[axis] === 1,
  });
  made.addEventListener("change", () => showSlice(slice.with(axis, Math.round(Number(made.value)))));
  return made;
}
