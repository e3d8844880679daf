// Living in a notebook: who gets a key, the still picture that is saved, and the end of the kernel.

import { element, fill } from "./elements.js";
import { moveInList } from "./focus.js";

/** @import { Model, StillOutput } from "./protocol.js" */

const FOR_THE_NOTEBOOK = /^(F\d+|Tab)$/;
const UNDO_AND_REDO = /^[yz]$/i;
const KERNEL_IS_GONE = ["restarting", "autorestarting", "terminating", "dead"];

/**
 * Chords such as Ctrl+S and Shift+Enter go on to the notebook. Bare keys do not: there, `m` would turn the cell into
 * Markdown, and `x` would cut it. Escape hands the keyboard back, unless `act` has a use for it.
 * @param {HTMLElement} root
 * @param {(event: KeyboardEvent) => boolean} act Whether it has dealt with the key.
 */
export function takeKeys(root, act) {
  root.tabIndex = 0;
  root.addEventListener("keydown", (event) => {
    if (isForTheNotebook(event)) {
      return;
    }
    event.stopPropagation();
    if (isChord(event)) {
      return;
    }
    if (moveInList(event) || act(event)) {
      event.preventDefault();
    } else if (event.key === "Escape") {
      /** @type {HTMLElement | null} */ (root.closest(".jp-Cell"))?.focus({ preventScroll: true });
    }
  });
}

/** @param {EventTarget | null} target */
export function takesText(target) {
  return target instanceof HTMLInputElement && target.type !== "range";
}

/** @param {KeyboardEvent} event */
function isChord({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  return ctrlKey || metaKey || altKey || (shiftKey && key === "Enter");
}

/** @param {KeyboardEvent} event */
function isForTheNotebook(event) {
  const isUndoInField = takesText(event.target) && UNDO_AND_REDO.test(event.key);
  return FOR_THE_NOTEBOOK.test(event.key) || (isChord(event) && !isUndoInField);
}

/**
 * A style that hides the still picture for as long as the live widget is on the page. It also keeps that up to date.
 * @param {Model<{ _still: StillOutput }>} model
 */
export function stillKeeper(model) {
  const style = element("style");
  function update() {
    const { key, data } = model.get("_still");
    if (key && data) {
      fill(style, `.${key}, .jp-OutputArea-child:has(.${key}) { display: none !important; }`);
      writeIntoNotebook(model, key, data);
    }
  }
  model.on("change:_still", update);
  update();
  return style;
}

/**
 * Python updates the output itself, but that no longer arrives once the page has been reloaded.
 * @param {Pick<Model<{}>, "widget_manager">} model
 * @param {string} key
 * @param {Record<string, string>} data
 */
function writeIntoNotebook({ widget_manager }, key, data) {
  for (const { outputs } of widget_manager?.context?.model.cells ?? []) {
    for (let i = 0; outputs && i < outputs.length; i++) {
      const page = String(outputs.get(i).data["text/html"]);
      if (page.includes(key) && page !== data["text/html"]) {
        outputs.set(i, { output_type: "display_data", data, metadata: {} });
      }
    }
  }
}

/**
 * Calls `listener` once no Python will answer: after a restart, a crash or a shutdown, or for a widget that was saved.
 * @param {Model<{}>} model
 * @param {HTMLElement} view
 * @param {() => void} listener
 * @returns {() => void} Stops listening.
 */
export function whenKernelIsGone(model, view, listener) {
  const kernel = model.widget_manager?.kernel;
  function check() {
    const isGone = kernel && (kernel.isDisposed || KERNEL_IS_GONE.includes(kernel.status));
    if (isGone || view.classList.contains("jupyter-widgets-disconnected")) {
      listener();
    }
  }
  const signals = kernel ? [kernel.statusChanged, kernel.disposed] : [];
  signals.forEach((signal) => signal.connect(check));
  model.on("comm_live_update", check);
  check();
  return () => signals.forEach((signal) => signal.disconnect(check));
}
