// The table of nodes beside the picture. Python sorts and filters it, as a model may have very many.

import { button, element, field, fill, menu, offer, pressedIf, row, sentence } from "../elements.js";
import { item, list, moreButton } from "../lists.js";
import { counted, withCommas } from "../wording.js";
import { goToNode } from "./navigation.js";

/** @import { NodeTable, TableFilter, TableQuery, TableRow } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

/** @type {TableFilter[]} */
const FILTERS = ["operator", "provider", "size", "error"];
const COLUMNS_OF_TEXT = 3;
const SIZE_IS = "Size is that of a node's outputs.";

/** @param {Widget} widget */
export function nodeTablePart(widget) {
  const toggle = button("table", "table of nodes", () => toggleTable(widget));
  const status = element("div", "oi-faint oi-table-status");
  const rows = list("nodes", "oi-node-rows");
  const panel = element("div", "oi-node-table", filterRow(widget), rows, status);
  widget.watch(["_table_query"], () => {
    panel.hidden = widget.get("_table_query") === null;
    pressedIf(!panel.hidden, toggle);
  });
  widget.watch(["position", "_table", "_table_query", "_failures", "hasKernel"], () => {
    const shown = currentTable(widget);
    rows.classList.toggle("oi-stale", !shown);
    fill(status, shown ? statusText(widget, shown) : widget.awaiting("table", "Listing…"));
  });
  widget.watch(["_table"], () => paintRows(widget, rows));
  widget.on("selection", () => markSelected(widget, rows));
  return { toggle, panel };
}

/** @param {Widget} widget */
export function toggleTable(widget) {
  widget.set("_table_query", widget.get("_table_query") ? null : {});
}

/**
 * @param {Widget} widget
 * @param {Partial<TableQuery>} changes
 */
function ask(widget, changes) {
  widget.set("_table_query", { ...widget.get("_table_query"), ...changes });
}

/**
 * Unless it is for another step, or answers an earlier query.
 * @param {Widget} widget
 */
function currentTable(widget) {
  const shown = widget.current("_table");
  const asked = Object.entries(widget.get("_table_query") ?? {});
  return shown && asked.every(([key, value]) => shown.query[/** @type {keyof TableQuery} */ (key)] === value) && shown;
}

/**
 * @param {Widget} widget
 * @param {NodeTable} shown
 */
function statusText(widget, { total, of, is_measuring, conclusion }) {
  const share = total === of ? counted(of, "node") : `${withCommas(total)} of ${counted(of, "node")}`;
  const remark = is_measuring ? widget.awaiting("errors", "Measuring…") : conclusion || SIZE_IS;
  return sentence(`${share}, without Constants. ${remark}`);
}

/** @param {Widget} widget */
function filterRow(widget) {
  const words = field("filter by words", { type: "search", placeholder: "filter" });
  words.addEventListener("input", () => ask(widget, { words: words.value }));
  const menus = FILTERS.map((name) => menu(`filter by ${name}`, [], "", (chosen) => ask(widget, { [name]: chosen })));
  widget.watch(["_table", "_table_query"], () => {
    const query = widget.get("_table_query") ?? {};
    if (words.value !== (query.words ?? "")) {
      words.value = query.words ?? "";
    }
    FILTERS.forEach((name, i) => {
      const options = new Set([...(widget.get("_table").filters?.[name] ?? []), query[name] ?? ""].filter(Boolean));
      offer(menus[i], [["", `any ${name}`], ...options], query[name] ?? "");
    });
  });
  return row(words, menus);
}

/**
 * @param {Widget} widget
 * @param {HTMLElement} parent
 */
function paintRows(widget, parent) {
  const { columns, query, rows, total } = widget.get("_table");
  if (!columns) {
    return;
  }
  const headings = columns.map((column, i) => heading(widget, query, column, i >= COLUMNS_OF_TEXT));
  const lines = rows.map((each) => line(widget, each));
  const more = moreButton(total - rows.length, () => ask(widget, { rows: 2 * rows.length }));
  fill(parent, element("table", "oi-table", element("tr", "", headings), lines), more);
  markSelected(widget, parent);
  const order = JSON.stringify({ ...query, rows: 0 });
  if (parent.dataset.order !== order) {
    parent.dataset.order = order;
    parent.scrollTop = 0;
  }
}

/**
 * @param {Widget} widget
 * @param {TableQuery} query
 * @param {string} column
 * @param {boolean} isNumeric Then the largest come first.
 */
function heading(widget, { sort, descending }, column, isNumeric) {
  const isSorted = sort === column;
  const choose = () => ask(widget, { sort: column, descending: isSorted ? !descending : isNumeric });
  const [arrow, order] = descending ? [" ▾", "descending"] : [" ▴", "ascending"];
  const made = element("th", "", button([column, isSorted && arrow], `sort by ${column}`, choose, "oi-link"));
  made.setAttribute("aria-sort", isSorted ? order : "none");
  return made;
}

/**
 * @param {Widget} widget
 * @param {TableRow} shown
 */
function line(widget, { node, fault, cells: [name, ...others] }) {
  // Its click is the row's. The end of a long name says most, so the style sheet cuts the start.
  const link = item(button(element("bdi", "", name), `row of ${name}`, () => {}, "oi-link"));
  const cells = [[fault && element("strong", "oi-tally oi-changed", "✕"), link], ...others];
  const made = element(
    "tr",
    "",
    cells.map((content) => element("td", "", content)),
  );
  made.dataset.node = node;
  made.addEventListener("click", () => goToNode(widget, node));
  return made;
}

/**
 * @param {Widget} widget
 * @param {HTMLElement} parent
 */
function markSelected(widget, parent) {
  for (const each of parent.querySelectorAll("tr")) {
    each.classList.toggle("oi-chosen", each.dataset.node === widget.get("selection"));
  }
}
