// The search field, and the hits that drop down from it.

import { button, element, field, fill, sentence } from "../elements.js";
import { item, list, moreButton } from "../lists.js";
import { counted } from "../wording.js";
import { select, showNeighbourhood } from "./navigation.js";

/** @import { Hit, Hits } from "../protocol.js" */
/** @import { Widget } from "./widget.js" */

const HITS_AT_ONCE = 50;

/** @param {Widget} widget */
export function searchPart(widget) {
  return new Search(widget).element;
}

/** @param {Widget} widget */
export function focusSearch(widget) {
  /** @type {HTMLInputElement | null} */
  const input = widget.root.querySelector(".oi-search input");
  input?.focus();
  input?.select();
}

class Search {
  #widget;
  #input = field("search", { type: "search", placeholder: "search", title: "a node, tensor, operator or provider" });
  #hits = element("div", "oi-hits");
  #wantsFirstHit = false; // Enter may come before the hits do
  element = list("hits", "oi-search", item(this.#input), this.#hits);

  /** @param {Widget} widget */
  constructor(widget) {
    this.#widget = widget;
    this.#input.addEventListener("input", () => this.#ask(HITS_AT_ONCE));
    this.#input.addEventListener("focus", () => this.#found || this.#ask(HITS_AT_ONCE));
    this.#input.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") {
        this.#wantsFirstHit = true;
        this.#paint();
      }
    });
    // Some browsers do not focus a button that is clicked, and the hits would be gone before the click.
    this.#hits.addEventListener("mousedown", (event) => event.preventDefault());
    this.element.addEventListener("focusin", () => this.#hideUnlessFocused());
    // Later, as the focus also leaves for a moment when the hits are redrawn.
    this.element.addEventListener("focusout", () => setTimeout(() => this.#hideUnlessFocused()));
    widget.watch(["_hits", "position"], () => this.#paint());
  }

  /** The hits, if they answer what is in the field. */
  get #found() {
    const found = this.#widget.current("_hits");
    return found?.query === this.#input.value && found.query.trim() ? found : null;
  }

  #hideUnlessFocused() {
    this.#hits.hidden = !this.element.contains(document.activeElement);
  }

  /** @param {number} most */
  #ask(most) {
    this.#wantsFirstHit = false;
    if (this.#input.value.trim()) {
      this.#widget.send({ do: "search", query: this.#input.value, most });
    }
    if (!this.#found) {
      this.#paint();
    }
  }

  #paint() {
    const found = this.#found;
    fill(this.#hits, found && this.#listOf(found));
    if (this.#wantsFirstHit && found?.total) {
      this.#wantsFirstHit = false;
      this.#pick(found.hits[0].node);
    }
  }

  /** @param {Hits} found */
  #listOf({ total, hits }) {
    const more = moreButton(total - hits.length, () => this.#ask(2 * hits.length));
    return [element("div", "oi-faint", counted(total, "hit")), hits.map((hit) => this.#buttonOf(hit)), more];
  }

  /** @param {Hit} hit */
  #buttonOf({ node, label, remark }) {
    const content = [element("code", "", label), sentence(` ${remark}`, "span", "oi-faint")];
    return item(button(content, `go to ${label}`, () => this.#pick(node)));
  }

  /** @param {string} node */
  #pick(node) {
    this.#widget.focus();
    select(this.#widget, node);
    showNeighbourhood(this.#widget, node);
  }
}
