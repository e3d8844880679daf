// A few elements of one tensor: before and after the step, on each back end.

import { element } from "../../elements.js";
import { SIGNS } from "../../wording.js";

/** @import { Column, Digits, MarkedValue, TensorTable } from "../../protocol.js" */

/** @typedef {{ tensor: TensorTable, columns: Column[], digits: Digits }} Layout */

const ROWS = ["before", "after"];
const LONGEST_LABEL = 16;

/**
 * @param {TensorTable} tensor
 * @param {Column[]} columns
 * @param {Digits} digits
 */
export function twoByTwo(tensor, columns, digits) {
  const layout = { tensor, columns, digits };
  const headings = columns.map(([, label]) => element("th", "", label));
  const inputs = tensor.inputs.map(({ name, values }) => {
    const texts = values.map((value) => value[digits]);
    return contextRow(layout, name, texts);
  });
  const hasIndices = tensor.indices.length > 0 && tensor.indices[0] !== "[]";
  const made = element(
    "table",
    "oi-table oi-two-by-two",
    element("caption", "", element("code", "", tensor.name), ` ${tensor.type}`),
    element("tr", "", element("th"), headings),
    hasIndices && contextRow(layout, "index", tensor.indices),
    inputs,
    ROWS.map((row) => valueRow(layout, row)),
  );
  // One width for every row, so that they line up, and no more than the longest needs, so that they seldom wrap.
  const lengths = Array.from(made.querySelectorAll(".oi-values > *"), (each) => each.textContent.length);
  made.style.setProperty("--longest", `${Math.max(0, ...lengths) + 1}ch`);
  return made;
}

/**
 * The same texts above each column that was run.
 * @param {Layout} layout
 * @param {string} label
 * @param {string[]} texts
 */
function contextRow({ tensor, columns, digits }, label, texts) {
  const heading = element("th", "", label.length > LONGEST_LABEL ? `…${label.slice(1 - LONGEST_LABEL)}` : label);
  heading.title = label;
  const cells = columns.map(([column]) => {
    const wasRun = ROWS.some((row) => tensor.cells[`${row} ${column}`]);
    const items = texts.map((text) => element("span", "", text));
    return element("td", "", wasRun && strip(items, digits));
  });
  return element("tr", "oi-context", heading, cells);
}

/**
 * @param {Layout} layout
 * @param {string} row
 */
function valueRow({ tensor, columns, digits }, row) {
  const cells = columns.map(([column]) => {
    const key = `${row} ${column}`;
    const cell = element("td", "", cellContent(tensor.cells[key], digits, tensor.indices.length === 0));
    cell.dataset.cell = key;
    return cell;
  });
  return element("tr", "", element("th", "", row), cells);
}

/**
 * @param {TensorTable["cells"][string]} found
 * @param {Digits} digits
 * @param {boolean} hasOwnIndices
 */
function cellContent(found, digits, hasOwnIndices) {
  if (!found) {
    return element("em", "", "not run");
  }
  const items = found.values.map((value) => {
    const made = markedValue(value, digits);
    return hasOwnIndices ? element("div", "", element("small", "oi-faint", value.index), " ", made) : made;
  });
  const mark = found.has_other_type ? element("b", "oi-differs oi-changed", `${found.type} ✕`) : found.type;
  const type = found.type && element("div", "oi-type", mark, found.more && ", the first elements");
  return [type, strip(items, digits)];
}

/**
 * @param {MarkedValue} value
 * @param {Digits} digits
 */
function markedValue(value, digits) {
  const { step, kernel } = value;
  const classes = [step && `oi-${step}`, kernel && `oi-kernel-${kernel}`];
  const signs = (step ? ` ${SIGNS[step]}` : "") + (kernel === "changed" ? " ≠" : "");
  const made = element("span", classes.join(" "), value[digits] + signs);
  made.title = [value.exact, step && "differs from before", kernel && "differs from numpy"].filter(Boolean).join(", ");
  return made;
}

/**
 * @param {HTMLElement[]} items
 * @param {Digits} digits
 */
function strip(items, digits) {
  return element("div", `oi-values oi-${digits}`, items);
}
