// Users' text reaches the page only as text nodes and attribute values, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A copy of the one element in a template. */
export const copyOf = (id) => document.importNode($(id).content.firstElementChild, true);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Put these children in a parent. If they are there already nothing moves, so the focus stays. */
export function arrange(parent, children) {
  const isSame = parent.children.length === children.length && children.every((child, index) => parent.children[index] === child);
  if (!isSame) parent.replaceChildren(...children);
}

/** The value under a key of a map, made the first time that it is asked for. */
export function remembered(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

/** Hand a blob to the browser as a download. */
export function save(blob, name) {
  element("a", { href: URL.createObjectURL(blob), download: name }).click();
}

/** A click can move the page. The second half of a double click then lands on another control, and must not work it. */
export function ignoreStrayClicks() {
  let first = null;
  let isStray = false;
  const ignore = (event) => {
    if (!isStray || event.detail < 2) return;
    event.preventDefault();
    event.stopPropagation();
  };
  const press = (event) => {
    if (event.detail < 2) first = event.target;
    isStray = event.target !== first;
    ignore(event);
  };
  addEventListener("mousedown", press, true);
  addEventListener("click", ignore, true);
}
