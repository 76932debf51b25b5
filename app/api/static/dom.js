// Users' text reaches the page only as text nodes and attribute values, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Give a select these values, and keep its choice if that is among them. */
export function offer(select, values, blank) {
  const chosen = select.value;
  select.replaceChildren(new Option(blank, ""), ...values.map((value) => new Option(value, value)));
  select.value = values.includes(chosen) ? chosen : "";
}

/** Point a link at a blob, and let go of the one that it had. */
export function link(anchor, blob) {
  URL.revokeObjectURL(anchor.href);
  anchor.href = URL.createObjectURL(blob);
}
