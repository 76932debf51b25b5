import { announce, call, cancel, hasKey } from "./calls.js";
import { curlCommand } from "./curl.js";
import { $, counted, link } from "./dom.js";
import { EXAMPLE, exampleFile } from "./example.js";
import { columns, fileOptions, reconcile, reportRequest, showColumns } from "./form.js";
import { clearProblems, showProblem } from "./problems.js";

let file = null;

/** A report on show, or on its way, would no longer be the one that the form describes. */
function changed() {
  cancel();
  $("result").hidden = true;
  reconcile();
  if (file) $("curl").textContent = curlCommand(file.name, reportRequest(), hasKey());
}

async function useFile(chosen) {
  file = chosen;
  // What settled one file's doubts would be a guess about the next.
  for (const control of $("file-options").querySelectorAll("input, select")) {
    Object.assign(control, { value: "", checked: false });
  }
  $("model").hidden = $("shape").hidden = $("example-file").hidden = true;
  changed();
  return readColumns();
}

async function readColumns() {
  clearProblems();
  const { body, problem } = await call("v1/columns", file, { file: fileOptions() }, "Reading the columns…");
  if (problem) showProblem(problem, $("table-problem"));
  if (!body) return false;
  const table = JSON.parse(await body.text());
  showColumns(table.columns);
  $("shape").firstElementChild.textContent = `${file.name}: ${counted(table.rows, "row")}, ${counted(columns.size, "column")}.`;
  $("model").hidden = $("shape").hidden = false;
  changed();
  // The button that had the focus goes when its problem, or the form for the key, does.
  if (document.activeElement === document.body) $($("grouped").checked ? "events" : "outcome").focus();
  return true;
}

async function useExample() {
  $("file").value = "";
  showColumns([]);
  if (!(await useFile(exampleFile()))) return;
  link($("example-file"), file);
  $("example-file").hidden = false;
  $("form").elements.rows[0].checked = true;
  $("outcome").value = EXAMPLE.outcome;
  reconcile();
  $("event").value = EXAMPLE.event;
  $("event_is").value = "bad";
  for (const name of EXAMPLE.features) columns.get(name).tick.checked = true;
  columns.get("income").missing.value = "level";
  changed();
}

async function getReport(event) {
  event.preventDefault();
  // Enter in a file option means that the columns should be read again, which is under way.
  if ($("model").hidden || $("file-options").contains(document.activeElement)) return;
  clearProblems();
  changed();
  const { body, problem } = await call("v1/report", file, reportRequest(), "Fitting the model…");
  if (problem) showProblem(problem, $("report-problem"));
  if (!body) return;
  link($("download"), body);
  $("open").href = $("report").src = $("download").href;
  $("result").hidden = false;
  $("result-title").focus();
  $("result").scrollIntoView();
}

function tickAll(checked) {
  for (const column of columns.values()) column.tick.checked = checked && !column.tick.disabled;
  changed();
}

$("form").addEventListener("submit", getReport);
// Or choosing the same file again, once it has been corrected, would not count as a change.
$("file").addEventListener("click", () => ($("file").value = ""));
$("file").addEventListener("change", () => $("file").files.length && useFile($("file").files[0]));
$("file-options").addEventListener("change", () => {
  changed();
  if (file) readColumns();
});
$("model").addEventListener("change", ({ target }) => {
  announce("");
  clearProblems(target.closest("li, section"));
  changed();
});
$("example").addEventListener("click", useExample);
$("tick-all").addEventListener("click", () => tickAll(true));
$("tick-none").addEventListener("click", () => tickAll(false));
$("cancel").addEventListener("click", () => {
  cancel();
  $($("model").hidden ? "file" : "submit").focus();
});
