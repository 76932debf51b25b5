// The service's messages, in the form's words.

import { element } from "./dom.js";
import { labelOf } from "./fields.js";

const MAX_NAME_LENGTH = 80; // A message cuts longer names.
const FIELD_OR_VALUE = '`[a-z_.]+`|"[a-z_0-9]+"';

export function shorten(name) {
  const letters = [...name];
  return letters.length > MAX_NAME_LENGTH ? `${letters.slice(0, MAX_NAME_LENGTH - 1).join("")}…` : name;
}

/**
 * Swap each `field` for the label of the control that `find` gives, and each "value" after it for its option's.
 * The user's `names` are never swapped, and are isolated so that right-to-left text cannot reorder the sentence.
 * Gives the text and elements, and the controls that were named, each with the options that were.
 */
export function translate(message, names, find) {
  const delicate = new Set(names.map(shorten).filter((name) => /[^ -~]|[`"]/.test(name) && message.includes(name)));
  const literals = [...delicate].sort((a, b) => b.length - a.length).map((name) => `'${name}'`.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const named = new Map();
  let last = null;
  const parts = message.split(new RegExp(`(${[...literals, FIELD_OR_VALUE].join("|")})`)).map((part, index) => {
    if (index % 2 === 0) return part;
    const inside = part.slice(1, -1);
    if (part[0] === "'") return element("span", {}, "'", element("bdi", {}, inside), "'");
    if (part[0] === "`") {
      last = find(inside);
      if (last && !named.has(last)) named.set(last, []);
      return last ? `“${labelOf(last)}”` : element("code", {}, inside);
    }
    const option = [...(last?.options ?? [])].find(({ value }) => value === inside);
    if (option) named.get(last).push(option);
    return option ? `“${option.text}”` : part;
  });
  return { parts, named };
}

/** Where the rows of a problem or a warning are. A Parquet or Arrow file has no lines. */
export function whichRows({ rows = [], lines }, upload) {
  lines ??= upload?.lines(rows);
  if (lines?.length) return ` First rows, numbered as in a spreadsheet: ${lines.join(", ")}.`;
  return rows.length ? ` First rows, counted from 0: ${rows.join(", ")}.` : "";
}
