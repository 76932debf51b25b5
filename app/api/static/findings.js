// What the service found in a second file, as elements to show.

import { counted, element } from "./dom.js";
import { whichRows } from "./messages.js";
import { inFormWords } from "./problems.js";

const isolated = (text) => element("bdi", {}, text);
const figure = (value, digits = 3) => value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "n/a";

function table(columns, rows) {
  const head = element("tr", {}, ...columns.map((column) => element("th", { scope: "col" }, column)));
  const row = ([name, value]) => element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, value));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows.map(row)));
}

function notices(warnings, upload) {
  return warnings.map((warning) => element("p", { className: "problem" }, ...inFormWords(warning.message, upload).parts, whichRows(warning, upload)));
}

export function scoreFindings(fileName, header, { outcome }, upload) {
  const event = outcome.column
    ? ["that ", isolated(outcome.column), " is ", ...[outcome.event ?? "1"].flat().flatMap((value, index) => [index ? " or " : "", isolated(value)])]
    : ["of an event counted in ", isolated(outcome.events)];
  const done = element("p", { role: "status" }, "Saved ", isolated(fileName), ` with ${counted(upload.table.rows, "row")}. It gives the probability `, ...event, ".");
  const kinds = header("X-Warnings")?.replaceAll("_", " ").split(/, ?/).join(", ");
  const advice = `Some rows need a look: ${kinds}. The last columns of the file say which, and why.`;
  return kinds ? [done, element("p", { className: "problem" }, advice)] : [done];
}

export function stabilityFindings({ psi, features, warnings }, upload) {
  const rows = [["The score", figure(psi)], ...features.map((each) => [isolated(each.feature), figure(each.psi)])];
  const meaning = "The index is 0 where these applicants are spread as the training loans were. A shift beyond chance gets a warning.";
  return [...notices(warnings, upload), table(["Compared", "Population stability index"], rows), element("p", { className: "note" }, meaning)];
}

export function evaluationFindings(answer, upload) {
  const rows = [
    ["AUC (95% limits)", `${figure(answer.auc)} (${figure(answer.auc_ci_lower)} to ${figure(answer.auc_ci_upper)})`],
    ["Gini", figure(answer.gini)],
    ["KS", figure(answer.ks)],
    ["Brier score", figure(answer.brier)],
    ["Calibration slope", figure(answer.calibration_slope, 2)],
    ["Events observed", figure(answer.observed_events, 0)],
    ["Events expected", figure(answer.expected_events, 1)],
  ];
  return [...notices(answer.warnings, upload), table(["Measure", "On this file"], rows)];
}
