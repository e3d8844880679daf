// The search field, and the hits that drop down from it.

import { button, element, field, fill, sentence } from "../elements.js";
import { counted, withCommas } from "../wording.js";
import { select, showNeighbourhood } from "./navigation.js";

/** @import { Hits } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

/** @param {Widget} widget */
export function searchPart(widget) {
  const title = "a node, tensor, operator or provider";
  const input = field("search", { type: "search", placeholder: "search", title });
  const list = element("div", "oi-hits");
  let wantsFirstHit = false; // Enter may come before the hits do

  function paint() {
    const found = hitsFor(widget, input);
    fill(list, found && hitList(widget, found));
    if (wantsFirstHit && found?.total) {
      wantsFirstHit = false;
      pick(widget, found.hits[0].node);
    }
  }
  input.addEventListener("input", () => {
    wantsFirstHit = false;
    widget.send({ do: "search", query: input.value });
  });
  input.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") {
      wantsFirstHit = true;
      paint();
    }
  });
  input.addEventListener("focus", paint);
  input.addEventListener("blur", paint);
  widget.on("_hits", paint);
  return element("span", "oi-search", input, list);
}

/** @param {Widget} widget */
export function focusSearch(widget) {
  /** @type {HTMLElement | null} */
  const input = widget.root.querySelector(".oi-search input");
  input?.focus();
}

/**
 * The hits, if they answer what is in the field and the user is still there.
 * @param {Widget} widget
 * @param {HTMLInputElement} input
 */
function hitsFor(widget, input) {
  const found = widget.get("_hits");
  const isSearching = input.value.trim() !== "" && document.activeElement === input;
  return isSearching && found.query === input.value ? found : null;
}

/**
 * @param {Widget} widget
 * @param {Hits} found
 */
function hitList(widget, { total, hits }) {
  const buttons = hits.map(({ node, label, remark }) => {
    const content = [element("code", "", label), sentence(` ${remark}`, "span", "oi-faint")];
    const made = button(content, `go to ${label}`, () => pick(widget, node));
    made.addEventListener("pointerdown", (event) => event.preventDefault()); // or the field's blur would hide the list
    return made;
  });
  const tally = total > hits.length ? `${hits.length} of ${withCommas(total)} hits` : counted(total, "hit");
  return [buttons, element("div", "oi-faint", tally)];
}

/**
 * @param {Widget} widget
 * @param {string} node
 */
function pick(widget, node) {
  widget.focus();
  select(widget, node);
  showNeighbourhood(widget, node);
}
