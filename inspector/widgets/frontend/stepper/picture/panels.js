// One panel, or two side by side. They have one layout and one camera, so what does not change does not move.

import { element, fill } from "../../elements.js";
import { Camera } from "./camera.js";
import { drawnSheet } from "./sheet.js";
import { Viewport } from "./viewport.js";

/** @import { BoxKind, Picture } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */

const MARGIN = 16;
const NAMED = '[data-name]:not([data-kind="more"], [data-kind="tensor"])'; // nodes, groups and expanded groups

export class Panels {
  element = element("div", "oi-panels");
  #widget;
  #camera = new Camera();
  #cameraPlace = "";
  /** @type {Viewport | null} */
  #viewport = null;
  /**
   * The name of what the user last pressed on. It stays put when the picture is laid out anew.
   * @type {string | undefined}
   */
  #anchor;

  /** @param {Widget} widget */
  constructor(widget) {
    this.#widget = widget;
    this.element.addEventListener("pointerdown", ({ target }) => {
      const named = target instanceof Element && target.closest("[data-name]");
      this.#anchor = named instanceof SVGElement ? named.dataset.name : undefined;
    });
  }

  /** @param {Picture} picture */
  show(picture) {
    this.release();
    this.#chooseCamera(picture);
    const oldCorners = this.#corners();
    const sheets = picture.panels.map((panel) => drawnSheet(this.#widget, panel, this.#highlight.bind(this)));
    const viewport = sheets.length > 0 ? new Viewport(sheets, this.#camera, () => this.#subject(picture)) : null;
    const figures = picture.panels.map(({ title }, i) => {
      const tools = i === sheets.length - 1 && viewport?.zoomButtons();
      return element("figure", "oi-panel", viewport?.frames[i], title && element("figcaption", "", title), tools);
    });
    this.#viewport = viewport;
    fill(this.element, figures);
    this.#followAnchor(oldCorners);
    this.#highlight("node", this.#widget.get("selection"));
    Object.assign(this.element.dataset, { mode: picture.place.mode, colouring: picture.colouring });
    this.element.style.setProperty("--wanted", `${(viewport?.sheetSize.height ?? 0) + MARGIN}px`);
  }

  showSelection() {
    this.#highlight("node", this.#widget.get("selection"));
    const box = this.element.querySelector(".oi-selected");
    if (box instanceof SVGGraphicsElement) {
      this.#viewport?.reveal(box);
    }
  }

  release() {
    this.#viewport?.release();
  }

  /**
   * @param {BoxKind} kind
   * @param {string | null} name
   */
  #highlight(kind, name) {
    for (const box of this.#all("[data-box]")) {
      box.classList.toggle("oi-selected", box.dataset.kind === kind && box.dataset.name === name);
    }
  }

  /**
   * The camera stays for as long as the place only grows, shrinks or changes colour.
   * @param {Picture} picture
   */
  #chooseCamera({ position, place }) {
    const sameness = { ...place, expanded: null, opened: null, hops: null };
    const key = JSON.stringify([this.#widget.get("_sides").shown, position, sameness]);
    if (key !== this.#cameraPlace) {
      this.#cameraPlace = key;
      this.#camera = new Camera();
      this.#anchor = undefined;
    }
  }

  /** By name, the top right corners, where the buttons that expand and collapse are. */
  #corners() {
    const corners = (this.#camera.isSetByUser ? this.#all(NAMED) : []).map((box) => {
      const { x, y, width } = box.getElementsByTagName("rect")[0];
      return /** @type {const} */ ([
        box.dataset.name,
        { x: x.baseVal.value + width.baseVal.value, y: y.baseVal.value },
      ]);
    });
    return new Map(corners);
  }

  /** @param {Map<string | undefined, { x: number, y: number }>} oldCorners */
  #followAnchor(oldCorners) {
    const corners = this.#corners();
    const names = [this.#anchor, this.#widget.get("selection") ?? undefined, ...oldCorners.keys()];
    const name = names.find((each) => oldCorners.has(each) && corners.has(each));
    const [from, to] = [oldCorners.get(name), corners.get(name)];
    if (from && to) {
      this.#camera.follow(from, to);
    }
  }

  /**
   * What to keep in sight: the anchor, the selected box, the first that the step changes, or else the first of all.
   * @param {Picture} picture
   */
  #subject({ panels }) {
    const sheets = this.element.querySelectorAll(".oi-sheet");
    const candidates = [
      this.#all(NAMED).find((box) => box.dataset.name === this.#anchor),
      this.element.querySelector(".oi-selected"),
      ...panels.map(({ marked }, i) => sheets[i].querySelector(`[data-box="${marked[0]}"]`)),
      this.element.querySelector("[data-box]"),
    ];
    return candidates.find((box) => box instanceof SVGGraphicsElement);
  }

  /**
   * @param {string} selector
   * @returns {SVGGElement[]}
   */
  #all(selector) {
    return Array.from(this.element.querySelectorAll(selector));
  }
}
