// What can be done with the model of the report on show: score or check another file, or export it.

import { asCsv, asJson, call } from "./calls.js";
import { $, save } from "./dom.js";
import { checkFields, offer, offerIf, readFields } from "./fields.js";
import { evaluationFindings, scoreFindings, stabilityFindings } from "./findings.js";
import { clearProblems, showProblem } from "./problems.js";
import { Upload } from "./upload.js";

const CONFIDENCE_LEVEL = 0.95;

const applicants = new Upload($("applicants"));
let model = null;
let points;

/** `scale` is the `points` of the report's scorecard, if it has one. */
export function useModel(document, scale) {
  [model, points] = [document, scale];
  $("download-scorecard").hidden = !points;
  offerIf($("reasons"), model.outcome.event_is);
  clearProblems($("result"));
  showApplicants();
}

const columnNames = () => applicants.table.columns.map(({ name }) => name);

/** As in the service, the names in a CSV or a sheet match in any letter case. */
function hasColumn(wanted) {
  const fold = (name) => (applicants.table.lines ? name.toLowerCase() : name);
  return columnNames().map(fold).includes(fold(wanted));
}

function showApplicants() {
  $("score-answer").replaceChildren();
  if (!applicants.table) return;
  $("score-form").hidden = false;
  offer($("keep"), columnNames(), "All");
  $("evaluate").hidden = !hasColumn(model.outcome.column ?? model.outcome.events);
  // Without the fit's clusters the limits may be too narrow, so the user must agree to that.
  const lacksCluster = Boolean(model.cluster) && !hasColumn(model.cluster);
  offerIf($("independent"), lacksCluster && !$("evaluate").hidden);
  $("lacked-cluster").textContent = model.cluster;
  $("independent").checked = false;
  $("evaluate").disabled = lacksCluster;
}

/** Send the applicants with the model, and show what `present` makes of the answer. */
async function sendApplicants(path, fields, reply, activity, present) {
  if (!(await applicants.ready()) || !checkFields($("score-form"))) return;
  $("score-answer").replaceChildren();
  const request = { model, ...applicants.fields, ...fields() };
  const { answer, problem } = await call(path, { request, file: applicants.file, reply, activity });
  if (problem) showProblem(problem, $("score-answer"), applicants, $("score-form"));
  if (answer) $("score-answer").replaceChildren(...present(answer));
}

const scoreFields = () => ({
  ...readFields($("score-form")),
  keep: $("keep").value ? [$("keep").value] : columnNames(),
  points,
  row_warnings: true,
  reasons: $("reasons").checked && model.outcome.event_is ? {} : undefined,
  confidence_level: $("limits").checked ? CONFIDENCE_LEVEL : undefined,
});

const evaluateFields = () => ({ ...readFields($("score-form")), cluster: $("independent").checked ? null : undefined });

function saveScores({ blob, header }) {
  const name = `${applicants.file.name.replace(/\.[^.]*$/, "")}-scores.csv`;
  save(blob, name);
  return scoreFindings(name, header, model, applicants);
}

async function download(path, fields, reply, name, toBlob) {
  clearProblems($("exporting"));
  const { answer, problem } = await call(path, { request: { model, points, ...fields }, reply, activity: "Writing…" });
  if (problem) showProblem(problem, $("export-problem"));
  if (answer) save(toBlob(answer), `model-${model.id.slice(0, 12)}${name}`);
}

$("applicants").addEventListener("file", () => {
  $("score-form").hidden = true;
  $("keep").value = "";
});
$("applicants").addEventListener("table", showApplicants);
$("score-form").addEventListener("change", () => $("score-answer").replaceChildren());
$("score-form").addEventListener("submit", (event) => {
  event.preventDefault();
  sendApplicants("v1/score", scoreFields, asCsv, "Scoring…", saveScores);
});
$("stability").addEventListener("click", () => {
  sendApplicants("v1/stability", () => ({}), asJson("psi"), "Comparing…", (answer) => stabilityFindings(answer, applicants));
});
$("independent").addEventListener("change", () => ($("evaluate").disabled = !$("independent").checked));
$("evaluate").addEventListener("click", () => {
  sendApplicants("v1/evaluate", evaluateFields, asJson("brier"), "Testing…", (answer) => evaluationFindings(answer, applicants));
});
$("download-scorecard").addEventListener("click", () => download("v1/export/scorecard", {}, asCsv, "-scorecard.csv", ({ blob }) => blob));
$("sql-form").addEventListener("submit", (event) => {
  event.preventDefault();
  download("v1/export/sql", readFields($("sql-form")), asJson("sql"), ".sql", ({ sql }) => new Blob([sql]));
});
