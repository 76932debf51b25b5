// Puts a refusal beside what it concerns, with the choices that fix it.

import { $, counted, element } from "./dom.js";
import { columns } from "./features.js";
import { control, labelOf, reveal } from "./fields.js";
import { shorten, translate, whichRows } from "./messages.js";
import { outcomeColumns } from "./outcome.js";

// A choice is a label, a field and the value to give it. These are for problems whose choices can be
// said better than by their controls' labels. Any other problem offers the controls that it names.
const CHOICES = {
  ambiguous_decimal: () => [["A point marks decimals", "file.decimal", "point"], ["A comma marks decimals", "file.decimal", "comma"]],
  ambiguous_encoding: ({ choices = [] }) => choices.map((name) => [`Read it as ${name}`, "file.encoding", name]),
  ambiguous_missing: () => [["NA is a missing cell", "file.missing", "NA"], ["NA is a level", "file.not_missing", "NA"]],
  ambiguous_percent: () => [["8.9% is 8.9", "file.percent", "points"], ["8.9% is 0.089", "file.percent", "fraction"]],
  ambiguous_sheet: ({ choices }) => choices.map((name) => [`Use the sheet ${name}`, "file.sheet", name]),
  missing_values: () => [["Keep them, as a level", "encoding.missing", "level"], ["Drop their rows", "encoding.missing", "drop"]],
  mixed_column: () => [["Read it as levels", "encoding.type", "categorical"]],
  no_header: () => [["It has no column names", "file.header_row", "0"], ["Its first line is the names", "file.header_row", "1"]],
  not_a_number: () => [["Read it as levels", "encoding.type", "categorical"]],
  numbers_as_text: () => [["Read it as numbers", "encoding.type", "numeric"], ["Read it as levels", "encoding.type", "categorical"]],
  totals_row: () => [["Leave the last row out", "file.footer_rows", "1"], ["Keep it as data", "file.footer_rows", "0"]],
};

export function clearProblems(within) {
  for (const slot of within.querySelectorAll(".slot")) slot.replaceChildren();
}

/** Show a problem with the file `upload`, or with a call on it, in a slot. `form` holds the other controls of that call. */
export function showProblem(problem, slot, upload, form) {
  slot.replaceChildren(notice(problem, upload, form));
  slot.firstChild.focus();
}

/** Show a problem with a fit beside each column that it names. */
export function showFitProblem(problem, upload) {
  let concerned = columns.filter(({ name }) => problem.columns?.includes(shorten(name)));
  if (problem.code === "missing_values" && concerned.some(({ isFeature }) => isFeature)) {
    // A problem names only the first few columns, and the rest would fail in the same way.
    const hasHoles = (column) => column.isFeature && column.summary.missing && !column.setting("missing").value;
    concerned = columns.filter((column) => concerned.includes(column) || hasHoles(column));
  }
  for (const column of concerned) {
    const slot = outcomeColumns().includes(column.name) ? $("outcome-problem") : column.slot;
    // A problem that lists several unreadable columns describes only the first.
    const own = problem.columns.length > 1 && column.summary.problem && !column.setting("type").value;
    slot.replaceChildren(notice(own ? column.summary.problem : problem, upload, $("model"), column.isFeature ? column : null));
  }
  if (!concerned.length) $("report-problem").replaceChildren(notice(problem, upload, $("model")));
  focusNextProblem($("model"));
}

/** The text and elements of a message, and the controls that it names. */
export function inFormWords(message, upload, feature) {
  // Each column and each file has controls of its own. The template stands for any column.
  const places = [feature?.item ?? $("column").content, upload?.options, document].filter(Boolean);
  const find = (field) => places.map((place) => control(place, field)).find(Boolean);
  return { find, ...translate(message, upload?.names ?? [], find) };
}

function notice(problem, upload, form, feature) {
  const { parts, named, find } = inFormWords(problem.detail, upload, feature);
  const isUsable = (target) => [upload?.options, form].some((place) => place?.contains(target)) && !target.closest("[hidden]:not(form)");
  const choices = (CHOICES[problem.code]?.(problem) ?? []).map(([label, field, value]) => [label, find(field), value]);
  for (const [target, options] of named) {
    if (target === $("columns") || choices.some(([, chosen]) => chosen === target)) continue;
    const label = labelOf(target);
    choices.push(...(options.length ? options.map(({ text, value }) => [`${label}: ${text}`, target, value]) : [[`Go to “${label}”`, target]]));
  }
  if (feature) choices.push(["Leave this column out", feature.tick, false]);
  const buttons = choices
    .filter(([, target]) => isUsable(target))
    .map(([label, target, value]) => element("button", { type: "button", onclick: () => choose(problem, form, target, value) }, label));
  const holes = problem.code === "missing_values" && feature?.summary.missing;
  const text = holes
    ? [`This column has ${counted(holes, "missing cell")}. Borrowers with a gap often differ from the rest, so dropping them can bias the model.`]
    : [...parts, whichRows(problem, upload)];
  return element("div", { className: "problem", role: "alert", tabIndex: -1 }, element("p", {}, ...text), ...buttons);
}

function choose({ code }, form, target, value) {
  if (value === undefined) return reveal(target);
  if (target.type === "checkbox") target.checked = value;
  else target.value = target.dataset.as === "words" && target.value ? `${target.value}, ${value}` : value;
  target.dispatchEvent(new Event("change", { bubbles: true }));
  if (code === "rank_deficient") clearProblems(form); // One column less may free all the others.
  if (form) focusNextProblem(form);
}

function focusNextProblem(form) {
  (form.querySelector(".slot .problem") ?? form.querySelector("button.primary")).focus();
}
