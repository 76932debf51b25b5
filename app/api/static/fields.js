// Controls, as the fields of a request. What is sent is always what can be seen.

import { element } from "./dom.js";

const NUMBER = /^-?\d*\.?\d+$/;
const words = (text) => text.split(",").map((word) => word.trim()).filter(Boolean);
// A comma inside a number could mark thousands, decimals or the next number, so it is refused.
const numerals = (text) => text.trim().split(/[,;]?\s+/);

const controls = (within, selector = "input, select") => [...within.querySelectorAll(selector)].filter((control) => !control.closest("[hidden]"));

/** The control of a field. A message may also know it by a name in `data-names`. */
export const control = (within, field) => within.querySelector(`[data-field="${field}"], [data-names~="${field}"]`);

export function labelOf(control) {
  if (control.ariaLabel) return control.ariaLabel;
  const label = control.querySelector("legend") ?? control.closest("label");
  return [...label.childNodes].filter((node) => node !== control).map((node) => node.textContent).join("").trim();
}

export function offerIf(control, isOffered) {
  (control.closest("label") ?? control).hidden = !isOffered;
}

/** Give a select these values. A choice that is not among them is neither lost nor sent: it stays, marked as invalid. */
export function offer(select, values, blank) {
  const chosen = select.value;
  const isAbsent = chosen !== "" && !values.includes(chosen);
  const options = [[blank, ""], ...values.map((value) => [value, value]), ...(isAbsent ? [[`${chosen} (no longer there)`, chosen]] : [])];
  const isSame = select.length === options.length && options.every(([text], index) => select[index].textContent === text);
  if (!isSame) select.replaceChildren(...options.map((option) => new Option(...option)));
  select.value = chosen;
  select.setCustomValidity(isAbsent ? "This is no longer there. Choose again." : "");
}

function valueOf({ type, value, dataset }) {
  if (dataset.as === "words") return words(value);
  if (dataset.as === "numbers") return numerals(value).map(Number);
  return type === "number" ? Number(value) : value;
}

/** The fields that are filled in, each at the path that its control names. */
export function readFields(within) {
  const request = {};
  for (const control of controls(within, "[data-field]").filter(({ value }) => value !== "")) {
    const path = control.dataset.field.split(".");
    const name = path.pop();
    path.reduce((parent, key) => (parent[key] ??= {}), request)[name] = valueOf(control);
  }
  return request;
}

export function reveal(control) {
  for (let details = control.closest("details"); details; details = details.parentElement.closest("details")) details.open = true;
  (control.querySelector(":enabled:not(option)") ?? control).focus();
}

/** Whether every control is filled in rightly. If not, the browser says what is wrong with the first. */
export function checkFields(within) {
  for (const list of controls(within, "[data-as=numbers]")) {
    const isValid = list.value === "" || numerals(list.value).every((numeral) => NUMBER.test(numeral));
    list.setCustomValidity(isValid ? "" : "Write numbers with spaces between them and no commas inside, such as 0.5 25 10000.");
  }
  const invalid = controls(within).find((control) => !control.validity.valid);
  if (invalid) {
    reveal(invalid);
    invalid.reportValidity();
  }
  return !invalid;
}

function describeChoice(control) {
  if (control.matches(".sets")) {
    const count = control.querySelectorAll(".set").length;
    return count ? `${labelOf(control)}: ${count}` : "";
  }
  if (control.closest(".set")) return "";
  if (control.type === "checkbox") return control.checked ? labelOf(control) : "";
  if (control.matches("select")) return control.selectedIndex > 0 ? `${labelOf(control)}: ${control.selectedOptions[0].text}` : "";
  return control.value === control.defaultValue ? "" : `${labelOf(control)}: ${control.value}`;
}

/** List what was changed in a folded part of the form, so that no choice is out of sight. */
export function showChoices(details, place = details.querySelector(".chosen")) {
  const choices = controls(details, "input, select, .sets").map(describeChoice).filter(Boolean);
  place.replaceChildren(...choices.map((choice) => element("span", {}, choice)));
}
