// The explorer of one tensor, or of two that should be equal.

import { element, menu, row, table } from "../../elements.js";
import { withCommas } from "../../wording.js";
import { heatMap, histogram } from "./charts.js";

/** @import { Digits, ExploredTrait, Summary } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */

/**
 * @param {Widget} widget
 * @param {ExploredTrait} trait
 */
export function explorer(widget, trait) {
  const explored = widget.current(trait);
  if (!explored?.summary) {
    return null;
  }
  const { pairs, pair, summary } = explored;
  const { digits } = widget.choices;
  const choice = menu("tensor", pairs, pair, (chosen) => widget.send({ do: "explore", of: trait, pair: chosen }));
  const tiles = element(
    "div",
    "oi-tiles",
    smallTables(summary, digits),
    summary.histogram && histogram(summary.histogram, summary.labels),
    summary.heat && heatMap(summary.heat, (slice) => widget.send({ do: "explore", of: trait, pair, slice })),
    worstTable(summary, digits),
    statisticsTable(summary),
  );
  const made = element("div", "oi-explorer", row(choice, element("span", "oi-faint", description(summary))), tiles);
  made.dataset.slice = summary.heat?.slice.join(",") ?? "";
  return made;
}

/**
 * @param {HTMLElement} parent
 * @param {HTMLElement} made
 * @returns {boolean} Whether there was one to replace.
 */
export function replaceExplorer(parent, made) {
  const old = parent.querySelector(".oi-explorer");
  old?.replaceWith(made);
  return old !== null;
}

/** @param {Summary} summary */
function description({ types, differing = null, size = 0 }) {
  const parts = [...types];
  if (differing !== null) {
    const verb = differing === 1 ? "differs in its" : "differ in their";
    parts.push(`${withCommas(differing)} of ${withCommas(size)} ${verb} bits`);
  }
  return parts.join(" · ");
}

/**
 * @param {Summary} summary
 * @param {Digits} digits
 */
function smallTables({ tables = [], labels }, digits) {
  return tables.map((tensor, i) => {
    const rows = tensor.rows.map(({ index, cells }) => [
      index,
      ...cells.map((cell) => element("span", cell.differs ? "oi-differs" : "", cell[digits])),
    ]);
    const made = table("oi-small", null, rows);
    made.prepend(element("caption", "", labels[i]));
    return made;
  });
}

/**
 * @param {Summary} summary
 * @param {Digits} digits
 */
function worstTable({ worst = [], labels }, digits) {
  const rows = worst.map(({ index, values, by }) => [index, ...values.map((value) => value[digits]), by]);
  return rows.length > 0 && table("oi-worst", ["worst", ...labels, "apart"], rows);
}

/** @param {Summary} summary */
function statisticsTable({ statistics, labels }) {
  if (!statistics) {
    return null;
  }
  const rows = statistics.map((measures, i) => [labels[i], ...Object.values(measures)]);
  return table("oi-statistics", ["", ...Object.keys(statistics[0])], rows);
}
