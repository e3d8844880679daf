// What the parts of one stepper share: Python's traits, the user's choices, and word of a change to either.

/** @import { Digits, Model, Request, Results, StepperTraits } from "../protocol.js" */

/**
 * What only the browser knows.
 * @typedef {object} Choices
 * @property {"all" | "findings" | "refusals"} filter
 * @property {"values" | "node" | "diff" | "causes"} tab
 * @property {Digits} digits
 */

/** @typedef {keyof StepperTraits | keyof Choices} Topic */

export class Widget {
  /** @type {Choices} */
  choices = { filter: "all", tab: "values", digits: "text" };
  /** @type {Map<Topic, (() => void)[]>} */
  #listeners = new Map();
  #model;

  /**
   * @param {Model<StepperTraits>} model
   * @param {HTMLElement} root
   */
  constructor(model, root) {
    this.#model = model;
    this.root = root;
  }

  /**
   * @template {keyof StepperTraits} Name
   * @param {Name} name
   */
  get(name) {
    return this.#model.get(name);
  }

  /**
   * A result, unless it is for another position than the current one. Such a result is never shown.
   * @template {keyof Results} Name
   * @param {Name} name
   */
  current(name) {
    const result = this.get(name);
    return result.position === this.get("position") ? /** @type {Results[Name]} */ (result) : null;
  }

  /**
   * @template {"position" | "selection"} Name
   * @param {Name} name
   * @param {StepperTraits[Name]} value
   */
  set(name, value) {
    this.#model.set(name, value);
    this.#model.save_changes();
  }

  /** @param {Request} request */
  send(request) {
    this.#model.send(request);
  }

  /**
   * @template {keyof Choices} Name
   * @param {Name} name
   * @param {Choices[Name]} value
   */
  choose(name, value) {
    this.choices[name] = value;
    this.#announceKeepingFocus(name);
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
      this.#model.on(`change:${topic}`, () => this.#announceKeepingFocus(topic));
    }
    this.#listeners.set(topic, [...(others ?? []), listener]);
  }

  /** @param {Topic} topic */
  announce(topic) {
    for (const listener of this.#listeners.get(topic) ?? []) {
      listener();
    }
  }

  focus() {
    this.root.focus({ preventScroll: true });
  }

  /**
   * What has the focus may be redrawn, and the keys would then go to the notebook.
   * @param {Topic} topic
   */
  #announceKeepingFocus(topic) {
    const hadFocus = this.root.contains(document.activeElement);
    this.announce(topic);
    if (hadFocus && !this.root.contains(document.activeElement)) {
      this.focus();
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
