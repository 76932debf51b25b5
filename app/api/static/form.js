// The form as a whole: it keeps its parts consistent, and reads them as a request.

import { $ } from "./dom.js";
import { columns, features, forgetColumns } from "./features.js";
import { offer, offerIf, readFields, showChoices } from "./fields.js";
import { forgetOutcome, outcomeColumns, readOutcome, reconcileOutcome } from "./outcome.js";
import { Sets } from "./sets.js";

const interactions = new Sets($("interactions"));
const tests = new Sets($("tests"));

export function resetForm() {
  $("model").reset();
  forgetColumns();
  forgetOutcome();
  interactions.clear();
  tests.clear();
}

/** Bring the controls that depend on others up to date. */
export function reconcile() {
  const names = columns.map(({ name }) => name);
  for (const select of $("model").querySelectorAll("select.column")) offer(select, names, select.required ? "Choose a column" : "None");
  reconcileOutcome();
  const taken = [...outcomeColumns(), $("weights").value, $("offset").value];
  for (const column of columns) column.reconcile(taken.includes(column.name));
  const ticked = features().map(({ name }) => name);
  interactions.offer(ticked, 2);
  tests.offer(ticked);

  $("points").hidden = !$("scorecard").checked;
  const lacksJudgement = $("scorecard").checked && !$("event_is").value;
  $("event_is").setCustomValidity(lacksJudgement ? "A scorecard needs this, since more points always mean a safer applicant." : "");
  for (const label of $("model").querySelectorAll(".folds")) label.hidden = $("validation").value !== "always";
  offerIf($("weights_are"), $("weights").value);
  offerIf($("target_rate"), $("calibration").value === "target_rate");
  for (const details of $("settings-fields").children) showChoices(details);
}

/** The request for a report, without the fields for the file. JSON leaves out what is undefined. */
export function readForm() {
  const unlessEmpty = (list, convert = (same) => same) => (list.length ? convert(list) : undefined);
  const encodings = features().map(({ name, encoding }) => [name, encoding]);
  return {
    outcome: readOutcome(),
    features: features().map(({ name }) => name),
    encoding: unlessEmpty(encodings.filter(([, encoding]) => encoding), Object.fromEntries),
    interactions: unlessEmpty(interactions.values.map(([, members]) => members)),
    tests: unlessEmpty(tests.values.map(([name, members]) => ({ name, features: members }))),
    validation: $("validation").value === "never" ? null : undefined,
    ...readFields($("settings-fields")),
  };
}
