// One panel, or two side by side. They have one layout and one camera, so what does not change does not move.

import { element, fill } from "../../elements.js";
import { Camera } from "./camera.js";
import { drawnSheet } from "./sheet.js";
import { Viewport } from "./viewport.js";

/** @import { BoxKind, Picture } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */

const MARGIN = 16;

export class Panels {
  element = element("div", "oi-panels");
  #widget;
  #camera = new Camera();
  #cameraPlace = "";
  /** @type {Viewport | null} */
  #viewport = null;

  /** @param {Widget} widget */
  constructor(widget) {
    this.#widget = widget;
  }

  /** @param {Picture} picture */
  show(picture) {
    this.release();
    const sheets = picture.panels.map((panel) => drawnSheet(this.#widget, panel, this.highlight.bind(this)));
    const viewport = new Viewport(sheets, this.#cameraFor(picture), () => this.#subject(picture, sheets));
    const figures = picture.panels.map(({ title }, i) => {
      const tools = i === sheets.length - 1 && viewport.zoomButtons();
      return element("figure", "oi-panel", viewport.frames[i], title && element("figcaption", "", title), tools);
    });
    this.#viewport = viewport;
    fill(this.element, figures);
    this.highlight("node", this.#widget.get("selection"));
    this.element.dataset.mode = picture.place.mode;
    this.element.style.setProperty("--wanted", `${viewport.sheetSize.height + MARGIN}px`);
  }

  /**
   * @param {BoxKind} kind
   * @param {string | null} name
   */
  highlight(kind, name) {
    /** @type {NodeListOf<SVGGElement>} */
    const boxes = this.element.querySelectorAll("[data-box]");
    for (const box of boxes) {
      box.classList.toggle("oi-selected", box.dataset.kind === kind && box.dataset.name === name);
    }
  }

  release() {
    this.#viewport?.release();
  }

  /**
   * A redrawn picture of the same place stays where it was.
   * @param {Picture} picture
   */
  #cameraFor({ position, place }) {
    const key = JSON.stringify([this.#widget.get("_header").side, position, place]);
    if (key !== this.#cameraPlace) {
      this.#cameraPlace = key;
      this.#camera = new Camera();
    }
    return this.#camera;
  }

  /**
   * The box to keep in sight: the selected one, else the first that the step changes, else the first of all.
   * @param {Picture} picture
   * @param {HTMLElement[]} sheets
   */
  #subject({ panels }, sheets) {
    const candidates = [
      this.element.querySelector(".oi-selected"),
      ...sheets.map((sheet, i) => sheet.querySelector(`[data-box="${panels[i].marked[0]}"]`)),
      sheets[0].querySelector("[data-box]"),
    ];
    return candidates.find((box) => box instanceof SVGGraphicsElement);
  }
}
