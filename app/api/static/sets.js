// A list of sets that the user makes by ticking members: groups of levels, interactions or joint tests.

import { arrange, copyOf, element, remembered } from "./dom.js";

export class Sets {
  #sets = [];

  /** In a `root` of the class `named`, each set has a name. */
  constructor(root) {
    this.root = root;
    root.querySelector("button").onclick = () => this.#add();
  }

  /** The name and the ticked members of each set. */
  get values() {
    return this.#sets.map(({ name, members }) => [name.value, [...members.querySelectorAll(":checked")].map(({ value }) => value)]);
  }

  /** Offer these members, and ask for at least `fewest` in each set. */
  offer(values, fewest = 1) {
    for (const { members, ticks } of this.#sets) {
      arrange(members, values.map((value) => remembered(ticks, value, () => tick(value))));
      const isShort = members.querySelectorAll(":checked").length < fewest;
      members.querySelectorAll("input").forEach((box) => box.setCustomValidity(isShort ? `Tick at least ${fewest}, or remove this.` : ""));
    }
  }

  clear() {
    for (const { item } of this.#sets.splice(0)) item.remove();
  }

  #add() {
    const item = copyOf("set");
    const [name, members, remove] = [".name", ".members", "button"].map((selector) => item.querySelector(selector));
    const set = { item, name, members, ticks: new Map() };
    name.parentElement.hidden = !this.root.matches(".named");
    remove.onclick = () => {
      this.#sets.splice(this.#sets.indexOf(set), 1);
      item.remove();
      this.#changed();
      this.root.querySelector(":scope > button").focus();
    };
    this.#sets.push(set);
    this.root.lastElementChild.before(item);
    this.#changed();
    item.querySelector("label:not([hidden]) input")?.focus();
  }

  #changed() {
    this.root.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

const tick = (value) => element("label", { className: "tick" }, element("input", { type: "checkbox", value }), element("bdi", {}, value));
