// From a file to a report.

import { announce, call, cancel, hasKey } from "./calls.js";
import { curlCommand } from "./curl.js";
import { $, ignoreStrayClicks } from "./dom.js";
import { EXAMPLE, exampleFile } from "./example.js";
import { columns, showColumns } from "./features.js";
import { checkFields } from "./fields.js";
import { readForm, reconcile, resetForm } from "./form.js";
import { clearProblems, showFitProblem } from "./problems.js";
import { asReport, showReport } from "./report.js";
import { Upload } from "./upload.js";
import { useModel } from "./use.js";

const loans = new Upload($("loans"));
const request = () => ({ ...readForm(), ...loans.fields });

// The name of the file that the form's choices were made for.
let chosenFor = null;
// What the fit under way and the report on show were asked with: a file, and a request as JSON.
let fitting = null;
let reported = null;

const matchesForm = (asked) => asked.file === loans.file && asked.json === JSON.stringify(request());

function changed() {
  reconcile();
  $("curl").textContent = curlCommand(loans.file.name, request(), hasKey());
  $("outdated").hidden = !reported || matchesForm(reported);
  if (fitting && !matchesForm(fitting)) {
    setFitting(null);
    // In two places, since reading the file again takes over the status bar.
    $("stopped").hidden = false;
    cancel($("stopped").textContent);
  }
}

function setFitting(asked) {
  fitting = asked;
  $("stopped").hidden = true;
  // Calls go one at a time, so using the earlier model now would stop this fit.
  $("scoring").inert = $("exporting").inert = asked !== null;
}

/** Another file starts afresh. The same one, chosen again after a correction, keeps its choices. */
function fileChosen() {
  $("model").hidden = $("example-file").hidden = true;
  if (loans.file.name === chosenFor) return;
  chosenFor = loans.file.name;
  $("result").hidden = true;
  setFitting(null);
  resetForm();
}

function tableChanged() {
  clearProblems($("model"));
  if (loans.table) showColumns(loans.table.columns);
  const isFirstSight = loans.table && $("model").hidden;
  if (isFirstSight) $("model").hidden = false;
  changed();
  // The button that had the focus goes when its problem, or the form for the key, does.
  if (isFirstSight && document.activeElement === document.body) $($("grouped").checked ? "events" : "outcome").focus();
}

async function useExample() {
  const file = exampleFile();
  loans.input.value = "";
  chosenFor = null;
  await loans.use(file);
  if (loans.file !== file || !loans.table) return;
  Object.assign($("example-file"), { href: URL.createObjectURL(file), hidden: false });
  $("outcome").value = EXAMPLE.outcome;
  reconcile();
  $("event").value = EXAMPLE.event;
  reconcile();
  $("event_is").value = "bad";
  for (const column of columns) column.tick.checked = EXAMPLE.features.includes(column.name);
  columns.find(({ name }) => name === "income").setting("missing").value = "level";
  changed();
}

async function getReport(event) {
  event.preventDefault();
  if (!(await loans.ready()) || !checkFields($("model"))) return;
  clearProblems($("model"));
  const asked = { file: loans.file, json: JSON.stringify(request()) };
  setFitting(asked);
  const { answer, problem } = await call("v1/report", { request: request(), file: loans.file, reply: asReport, activity: "Fitting the model…" });
  if (fitting !== asked) return;
  setFitting(null);
  if (problem) showFitProblem(problem, loans);
  if (!answer) return;
  reported = asked;
  changed();
  useModel(answer.model, request().points);
  showReport(answer);
}

function edited({ type, target }) {
  if (type === "input" && $("progress").hidden) announce("");
  clearProblems(target.closest("li, section"));
  changed();
}

function tickAll(checked) {
  for (const { tick } of columns) tick.checked = checked && !tick.disabled;
  changed();
}

ignoreStrayClicks();
$("loans").addEventListener("file", fileChosen);
$("loans").addEventListener("table", tableChanged);
$("model").addEventListener("submit", getReport);
// Not only on a change: that comes as the next control is pressed, and would move it from under the pointer.
for (const type of ["input", "change"]) $("model").addEventListener(type, edited);
$("example").addEventListener("click", useExample);
$("tick-all").addEventListener("click", () => tickAll(true));
$("tick-none").addEventListener("click", () => tickAll(false));
$("cancel").addEventListener("click", () => {
  cancel();
  $($("model").hidden ? "file" : "submit").focus();
});
