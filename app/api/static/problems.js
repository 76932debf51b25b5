// Puts a refusal beside what it concerns, with the choices that fix it.

import { $, counted, element } from "./dom.js";
import { columns, isFeature, outcomeColumns } from "./form.js";

const MAX_NAME_LENGTH = 80; // A problem cuts longer names.

// A choice is a label, a control and the value to give it. With no value, it only leads to the control.
const FILE_CHOICES = {
  ambiguous_decimal: () => [["A point marks decimals", $("decimal"), "point"], ["A comma marks decimals", $("decimal"), "comma"]],
  ambiguous_percent: () => [["8.9% is 8.9", $("percent"), "points"], ["8.9% is 0.089", $("percent"), "fraction"]],
  ambiguous_missing: () => [["NA is a missing cell", $("missing"), "NA"], ["NA is a level", $("na-is-level"), true]],
  totals_row: () => [["Leave the last row out", $("footer_rows"), "1"], ["Keep it as data", $("footer_rows"), "0"]],
  ambiguous_sheet: sheets,
  unknown_sheet: sheets,
  ragged_rows: () => [["Set the line of the column names", $("header_row")], ["Set what is between cells", $("delimiter")]],
  unreadable_file: () => [["Set the text encoding", $("encoding")]],
  mixed_column: () => [["Name the words for a missing cell", $("missing")]],
};
const FEATURE_CHOICES = {
  missing_values: ({ missing }) => [["Keep them, as a level", missing, "level"], ["Drop their rows", missing, "drop"]],
  mixed_column: ({ type }) => [["Read it as levels", type, "categorical"]],
  not_a_number: ({ type }) => [["Read it as levels", type, "categorical"]],
  numbers_as_text: ({ type }) => [["Read it as numbers", type, "numeric"], ["Read it as levels", type, "categorical"]],
};

function sheets({ detail }) {
  const names = detail.match(/one of '(.*)'\.$/s)[1].split("', '");
  return names.map((name) => [`Use the sheet ${name}`, $("sheet"), name]);
}

export function clearProblems(within = document) {
  for (const slot of within.querySelectorAll(".slot")) slot.replaceChildren();
}

/** Show a problem beside each column that it names, or else in the slot `elsewhere`. */
export function showProblem(problem, elsewhere) {
  let concerned = [...columns.values()].filter(({ summary }) => problem.columns?.includes(shorten(summary.name)));
  if (problem.code === "missing_values" && concerned.some(isFeature)) {
    // A problem names only the first few columns, and the rest would fail in the same way.
    const hasHoles = (column) => isFeature(column) && column.summary.missing && !column.missing.value;
    concerned = [...columns.values()].filter((column) => concerned.includes(column) || hasHoles(column));
  }
  for (const column of concerned) {
    const slot = outcomeColumns().includes(column.summary.name) ? $("outcome-problem") : column.slot;
    slot.replaceChildren(notice(problem, column));
  }
  if (!concerned.length) elsewhere.replaceChildren(notice(problem));
  focusNextProblem();
}

function shorten(name) {
  const letters = [...name];
  return letters.length > MAX_NAME_LENGTH ? `${letters.slice(0, MAX_NAME_LENGTH - 1).join("")}…` : name;
}

function notice(problem, column) {
  const choices = FILE_CHOICES[problem.code]?.(problem) ?? [];
  let text = problem.detail + (problem.rows ? ` First rows, counted from 0: ${problem.rows.join(", ")}.` : "");
  if (column && isFeature(column)) {
    choices.push(...(FEATURE_CHOICES[problem.code]?.(column) ?? []), ["Leave this column out", column.tick, false]);
    if (problem.code === "missing_values" && column.summary.missing) {
      text = `This column has ${counted(column.summary.missing, "missing cell")}. Borrowers with a gap often differ from the rest, so dropping them can bias the model.`;
    }
  }
  const message = text.split(/`([a-z_.]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
  const buttons = choices.map(([label, ...choice]) => element("button", { type: "button", onclick: () => choose(problem, ...choice) }, label));
  const made = element("div", { className: "problem", role: "alert", tabIndex: -1 }, element("p", {}, ...message), ...buttons);
  made.dataset.code = problem.code;
  return made;
}

function choose({ code }, control, value) {
  control.closest("label").hidden = false;
  if (value === undefined) {
    control.closest("details").open = true;
    control.focus();
    return;
  }
  control[control.type === "checkbox" ? "checked" : "value"] = value;
  control.dispatchEvent(new Event("change", { bubbles: true }));
  if (code === "rank_deficient") clearProblems(); // One column less may free all the others.
  focusNextProblem();
}

function focusNextProblem() {
  (document.querySelector(".slot .problem") ?? $("submit")).focus();
}
