// The list of columns, in which features are ticked and given their options.

import { $, arrange, copyOf, counted, element, remembered } from "./dom.js";
import { control, offer, offerIf, readFields, showChoices } from "./fields.js";
import { Sets } from "./sets.js";

const SHOWN_LEVELS = 4;
const MISSING_LEVEL = "(missing)";
// A number takes one of these at most.
const SHAPES = ["transform", "bins", "breaks"];

// Every column seen in this file, so that its choices outlast a reading in which it is absent.
const seen = new Map();

/** The columns of the latest reading. */
export let columns = [];

export const features = () => columns.filter((column) => column.isFeature);

export function showColumns(summaries) {
  columns = summaries.map((summary) => remembered(seen, summary.name, () => new Column(summary.name)).describe(summary));
  arrange($("columns"), columns.map(({ item }) => item));
}

export function forgetColumns() {
  seen.clear();
  showColumns([]);
}

class Column {
  constructor(name) {
    this.name = this.item.ariaLabel = this.#find("bdi").textContent = name;
    this.tick.setAttribute("aria-describedby", (this.#find(".summary").id = `summary-${seen.size}`));
  }

  item = copyOf("column");
  tick = this.#find("input");
  slot = this.#find(".slot");
  options = this.#find("details");
  groups = new Sets(this.#find(".sets"));

  get isFeature() {
    return this.tick.checked && !this.tick.disabled;
  }

  /** Its entry in the request's `encoding`, if it needs one. */
  get encoding() {
    const { encoding } = readFields(this.options);
    const groups = this.groups.root.hidden ? [] : this.groups.values;
    return groups.length ? { ...encoding, groups: Object.fromEntries(groups) } : encoding;
  }

  setting(name) {
    return control(this.item, `encoding.${name}`);
  }

  describe(summary) {
    this.summary = summary;
    this.#find(".summary").replaceChildren(...describe(summary));
    return this;
  }

  /** Offer the options that suit the way in which the column is read. A column that has another role is no feature. */
  reconcile(isTaken) {
    this.tick.disabled = isTaken;
    this.options.hidden = !this.isFeature;
    if (this.isFeature) this.#offerOptions();
    showChoices(this.options, this.#find(".chosen"));
  }

  #offerOptions() {
    const { kind, missing, levels = [] } = this.summary;
    const value = (name) => this.setting(name).value;
    const readAs = value("type") || kind;
    const isNumeric = readAs === "numeric";
    const hasLevels = readAs === "categorical";
    const hasListedLevels = hasLevels && levels.length > 0;
    const shape = SHAPES.find(value);
    for (const name of SHAPES) this.setting(name).disabled = shape !== undefined && name !== shape;
    const isOffered = {
      missing: missing !== 0 || value("missing"),
      transform: isNumeric,
      bins: isNumeric,
      breaks: isNumeric,
      special_values: isNumeric,
      min_trials: hasLevels,
      reference: hasListedLevels,
      unseen: hasListedLevels,
      groups: hasListedLevels,
    };
    for (const [name, is] of Object.entries(isOffered)) offerIf(this.setting(name), is);
    if (hasLevels) this.#offerLevels(value("missing") === "level" && missing ? [...levels, MISSING_LEVEL] : levels);
  }

  #offerLevels(levels) {
    const sorted = levels.toSorted(new Intl.Collator("en", { numeric: true }).compare);
    this.groups.offer(sorted);
    const grouped = new Set(this.groups.values.flatMap(([, members]) => members));
    const fitted = [...this.groups.values.map(([name]) => name).filter(Boolean), ...sorted.filter((level) => !grouped.has(level))];
    offer(this.setting("reference"), fitted, "The commonest");
    offer(this.setting("unseen"), fitted, this.setting("min_trials").value ? "The pooled level" : "Refuse it");
    const names = [...this.groups.root.querySelectorAll(".name")];
    for (const name of names) name.setCustomValidity(names.find(({ value }) => value === name.value) === name ? "" : "Another group has this name.");
  }

  #find(selector) {
    return this.item.querySelector(selector);
  }
}

/** Text and elements that say what a column holds. */
function describe({ kind, distinct, levels = [], minimum, maximum, missing }) {
  const parts = [{ numeric: "Numbers", categorical: "Text", ambiguous: "Unclear type" }[kind]];
  if (distinct !== undefined) parts.push(`, ${counted(distinct, "value")}`);
  if (minimum !== undefined && distinct > SHOWN_LEVELS) {
    parts.push(` from ${[minimum, maximum].map((end) => end.toLocaleString("en", { maximumSignificantDigits: 12 })).join(" to ")}`);
  } else {
    parts.push(...levels.slice(0, SHOWN_LEVELS).flatMap((level, index) => [index ? ", " : ": ", element("bdi", {}, level)]));
    if (levels.length > SHOWN_LEVELS) parts.push(", …");
  }
  return missing ? [...parts, ` · ${missing.toLocaleString("en")} missing`] : parts;
}
