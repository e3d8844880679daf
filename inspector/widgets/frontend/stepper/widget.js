// What the parts of one stepper share: Python's traits, the user's choices, and word of a change to either.

import { keepingFocus } from "../focus.js";

/** @import { Digits, Job, Model, Request, Results, StepperTraits } from "../protocol.js" */

/**
 * What only the browser knows.
 * @typedef {object} Choices
 * @property {"all" | "findings" | "refusals"} filter
 * @property {"values" | "node" | "diff" | "causes"} tab
 * @property {Digits} digits
 * @property {boolean} isEditing
 * @property {boolean} hasKernel
 */

/** @typedef {keyof StepperTraits | keyof Choices} Topic */

const CLICKABLE = "button, summary, tr, .oi-sheet g, .oi-plot svg";
/** The results that are of one sample. A picture is too, if it is coloured by errors. */
const OF_THE_INPUTS = /** @type {const} */ ([
  "_verdict",
  "_edited",
  "_node",
  "_table",
  "_plot",
  "_step_values",
  "_edited_values",
  "_node_values",
  "_causes",
]);

export class Widget {
  /** @type {Choices} */
  choices = { filter: "all", tab: "values", digits: "text", isEditing: false, hasKernel: true };
  /**
   * What has been typed into the editor of inputs, by side, step and sample, and then by input.
   * @type {Map<string, Map<string, string>>}
   */
  drafts = new Map();
  /**
   * The changes that wait for the pointer to be lifted.
   * @type {Set<Topic> | null}
   */
  #held = null;
  /** @type {Map<Topic, (() => void)[]>} */
  #listeners = new Map();
  /**
   * A request can overtake a trait on its way to Python. So the next one takes along what was set before it.
   * @type {Partial<StepperTraits>}
   */
  #setSinceRequest = {};
  #model;

  /**
   * @param {Model<StepperTraits>} model
   * @param {HTMLElement} root
   */
  constructor(model, root) {
    this.#model = model;
    this.root = root;
    root.addEventListener("pointerdown", (event) => this.#holdDuringClick(event));
    for (const topic of /** @type {const} */ (["sample", "_sample"])) {
      this.on(topic, () =>
        [...OF_THE_INPUTS, /** @type {const} */ ("_picture")].forEach((each) => this.announce(each)),
      );
    }
  }

  /**
   * @template {keyof StepperTraits} Name
   * @param {Name} name
   */
  get(name) {
    return this.#model.get(name);
  }

  /**
   * A result, unless it is for another position or sample than the current one. Such a result is never shown.
   * @template {keyof Results} Name
   * @param {Name} name
   */
  current(name) {
    const result = this.get(name);
    const isOfInputs = OF_THE_INPUTS.some((each) => each === name) || ("has_plot" in result && result.has_plot);
    const isCurrent = result.position === this.get("position") && (!isOfInputs || this.inputsLabel !== null);
    return isCurrent ? /** @type {Results[Name]} */ (result) : null;
  }

  /** `null` until Python has turned to the sample that is chosen. */
  get inputsLabel() {
    const { index, label } = this.get("_sample");
    return index === this.get("sample") ? label : null;
  }

  /** Whether the only sample has given way to a variation of it. */
  get showsVariation() {
    const { samples, inputs } = this.get("_header");
    return samples < 2 && this.inputsLabel !== null && this.inputsLabel !== inputs;
  }

  /** The picture of the current position, which may have been sent ahead. */
  get picture() {
    return this.current("_picture") ?? this.get("_ahead")[this.get("position")] ?? null;
  }

  /**
   * @template {"position" | "selection" | "sample" | "_table_query"} Name
   * @param {Name} name
   * @param {StepperTraits[Name]} value
   */
  set(name, value) {
    if (this.choices.hasKernel) {
      this.#setSinceRequest[name] = value;
      this.#model.set(name, value);
      this.#model.save_changes();
    }
  }

  /** @param {Request} request */
  send(request) {
    if (this.choices.hasKernel) {
      const set = Object.entries(this.#setSinceRequest);
      const current = set.filter(([name, value]) => this.get(/** @type {keyof StepperTraits} */ (name)) === value);
      this.#setSinceRequest = {};
      this.#model.send({ ...request, after: Object.fromEntries(current) });
    }
  }

  /**
   * @template {keyof Choices} Name
   * @param {Name} name
   * @param {Choices[Name]} value
   */
  choose(name, value) {
    this.choices[name] = value;
    this.announce(name);
  }

  /**
   * Calls `paint` now, and after each change to one of the topics.
   * @param {Topic[]} topics
   * @param {() => void} paint
   */
  watch(topics, paint) {
    for (const topic of topics) {
      this.on(topic, paint);
    }
    paint();
  }

  /**
   * @param {Topic} topic
   * @param {() => void} listener
   */
  on(topic, listener) {
    const others = this.#listeners.get(topic);
    if (!others && this.#isTrait(topic)) {
      this.#model.on(`change:${topic}`, () => this.announce(topic));
    }
    this.#listeners.set(topic, [...(others ?? []), listener]);
  }

  /** @param {Topic} topic */
  announce(topic) {
    if (this.#held) {
      this.#held.add(topic);
    } else {
      keepingFocus(this.root, () => this.#listeners.get(topic)?.forEach((listener) => listener()));
    }
  }

  /**
   * What to say while a job's result has not come.
   * @param {Job} job
   * @param {string} text
   */
  awaiting(job, text) {
    if (!this.choices.hasKernel) {
      return "Not finished: the kernel is gone.";
    }
    return this.get("_failures")[job] ? "It failed: see the error above." : text;
  }

  focus() {
    this.root.focus({ preventScroll: true });
  }

  /**
   * What is redrawn between the press and the release never gets its click.
   * @param {PointerEvent} event
   */
  #holdDuringClick({ button, target }) {
    if (button !== 0 || this.#held || !(target instanceof Element && target.closest(CLICKABLE))) {
      return;
    }
    const held = new Set();
    const listening = new AbortController();
    const release = () => {
      listening.abort();
      setTimeout(() => {
        this.#held = null;
        held.forEach((topic) => this.announce(topic));
      });
    };
    this.#held = held;
    for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
      window.addEventListener(type, release, { capture: true, signal: listening.signal });
    }
  }

  /**
   * @param {Topic} topic
   * @returns {topic is keyof StepperTraits}
   */
  #isTrait(topic) {
    return !(topic in this.choices);
  }
}
