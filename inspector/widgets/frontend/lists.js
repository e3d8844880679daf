// Lists that take the arrow keys, and that can be read to their end.

import { button, element, fill } from "./elements.js";
import { keepingFocus } from "./focus.js";
import { withCommas } from "./wording.js";

/** @import { Content } from "./elements.js" */

const FURTHER_AT_ONCE = 200;

/**
 * @param {string} name
 * @param {Content[]} children
 */
export function list(name, className = "", ...children) {
  const made = element("div", `oi-list ${className}`, children);
  made.setAttribute("role", "group");
  made.setAttribute("aria-label", name);
  return made;
}

/**
 * Marks what the arrow keys stop at.
 * @template {HTMLElement} Item
 * @param {Item} made
 */
export function item(made) {
  made.classList.add("oi-item");
  return made;
}

/**
 * @param {number} left
 * @param {() => void} action
 */
export function moreButton(left, action) {
  return left > 0 && item(button(`… ${withCommas(left)} more`, "show more", action, "oi-link oi-more"));
}

/**
 * The first few entries, and a button for more.
 * @template Entry
 * @param {{ name: string, first: number, className?: string }} options
 * @param {Entry[]} entries
 * @param {(shown: Entry[]) => Content} render
 */
export function longList({ name, first, className }, entries, render) {
  const made = list(name, className);
  /** @param {number} most */
  function show(most) {
    const root = made.closest(".onnx-inspector");
    const showMore = () => show(most + FURTHER_AT_ONCE);
    const paint = () => fill(made, render(entries.slice(0, most)), moreButton(entries.length - most, showMore));
    keepingFocus(root instanceof HTMLElement ? root : made, paint);
  }
  show(first);
  return made;
}
