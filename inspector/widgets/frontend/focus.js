// Keeps the keyboard where it was while elements are redrawn, and moves it through lists.

/** @type {Partial<Record<string, number>>} */
const MOVES = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };

/**
 * If `paint` replaces the element that has the focus, its successor gets it. Else the keys would go to the notebook.
 * @param {HTMLElement} root
 * @param {() => void} paint
 */
export function keepingFocus(root, paint) {
  const old = document.activeElement;
  const findSuccessor = old instanceof HTMLElement && root.contains(old) ? finderOf(root, old) : null;
  paint();
  if (!findSuccessor || root.contains(document.activeElement)) {
    return;
  }
  const successor = findSuccessor();
  successor?.focus({ preventScroll: true });
  if (old instanceof HTMLInputElement && successor instanceof HTMLInputElement && old.selectionStart !== null) {
    successor.setSelectionRange(old.selectionStart, old.selectionEnd);
  }
  if (!root.contains(document.activeElement)) {
    root.focus({ preventScroll: true });
  }
}

/**
 * @param {KeyboardEvent} event
 * @returns {boolean} Whether it was a key that moves through the list which has the focus.
 */
export function moveInList({ key, target }) {
  const list = target instanceof HTMLElement && target.matches(".oi-item") && target.closest(".oi-list");
  const move = MOVES[key];
  if (!list || !move) {
    return false;
  }
  const items = all(list, ".oi-item");
  items[Math.max(0, Math.min(items.length - 1, items.indexOf(target) + move))].focus();
  return true;
}

/**
 * An item of a list is known by its place, and anything else by its name.
 * @param {HTMLElement} root
 * @param {HTMLElement} old
 * @returns {() => HTMLElement | undefined}
 */
function finderOf(root, old) {
  const list = old.matches(".oi-item") ? old.closest(".oi-list") : null;
  if (!list) {
    return () => all(root, old.localName).find((each) => nameOf(each) === nameOf(old));
  }
  const place = all(list, ".oi-item").indexOf(old);
  return () => {
    const successor = all(root, ".oi-list").find((each) => nameOf(each) === nameOf(list));
    return successor && all(successor, ".oi-item")[place];
  };
}

/** @param {Element} element */
function nameOf(element) {
  return element.getAttribute("aria-label") ?? element.textContent;
}

/**
 * @param {Element} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(parent, selector) {
  return Array.from(parent.querySelectorAll(selector));
}
