// The outcome: a column and its event, a column of several statuses, or the counts of groups.

import { $, arrange, copyOf, remembered } from "./dom.js";
import { columns } from "./features.js";
import { offer, offerIf, readFields } from "./fields.js";

// A column with more values than this is an amount or an id, and not a status.
const MOST_STATUSES = 30;

// By column and value: the control that says what the value means. A blank cell has the value null.
const meanings = new Map();
let statuses = [];
// The events of which the form last said that they are good or bad.
let judged = [];

export const outcomeColumns = () => ($("grouped").checked ? ["events", "trials"] : ["outcome"]).map((id) => $(id).value);

export function forgetOutcome() {
  meanings.clear();
  judged = [];
}

/** The request's `outcome`. */
export function readOutcome() {
  const { outcome = {} } = readFields($("outcome-section"));
  for (const { value, select } of statuses) {
    if (select.value) (outcome[select.value] ??= []).push(value);
  }
  return outcome;
}

export function reconcileOutcome() {
  const isGrouped = $("grouped").checked;
  $("individual-fields").hidden = isGrouped;
  $("grouped-fields").hidden = !isGrouped;
  const summary = columns.find(({ name }) => name === $("outcome").value)?.summary;
  const levels = summary?.distinct <= MOST_STATUSES ? [...(summary.levels ?? [])] : [];
  if (summary?.kind === "numeric") levels.sort((a, b) => a - b);
  const hasStatuses = !isGrouped && levels.length > 0 && (levels.length > 2 || summary.missing > 0);
  offerStatuses(hasStatuses ? [...levels, ...(summary.missing ? [null] : [])] : []);
  offerEvents(summary, levels);
  $("counts-hint").hidden = !(summary?.whole_numbers && summary.distinct > 2);
  forgetStaleJudgement();
}

function offerEvents(summary, levels) {
  const event = $("event");
  // A table in which nothing happened may still be asked about the event 1.
  const values = levels.join() === "0" ? ["0", "1"] : levels;
  if (event.dataset.of !== $("outcome").value) event.value = "";
  event.dataset.of = $("outcome").value;
  offer(event, values, "Choose a value");
  event.value ||= values.find((value) => /^(1|true)$/i.test(value)) ?? "";
  offerIf(event, !statuses.length && (!summary || values.length > 0));
  if (summary && !summary.problem && !values.length) $("outcome").setCustomValidity("This column has too many values, or none, to be an outcome.");
}

function offerStatuses(values) {
  statuses = values.map((value) => remembered(meanings, JSON.stringify([$("outcome").value, value]), () => newStatus(value)));
  arrange($("statuses").querySelector(".fields"), statuses.map(({ label }) => label));
  $("statuses").hidden = !statuses.length;
  const hasEvent = statuses.some(({ select }) => select.value === "event");
  statuses[0]?.select.setCustomValidity(hasEvent ? "" : "At least one value must be the event.");
}

function newStatus(value) {
  const label = copyOf("status-choice");
  const select = label.querySelector("select");
  label.querySelector("bdi").textContent = value ?? "A blank cell";
  if (value === null) select.querySelectorAll("[value$=event]").forEach((option) => option.remove());
  return { value, label, select };
}

/** That a default is bad says nothing of a repayment, so the judgement goes when one of its events does. */
function forgetStaleJudgement() {
  const { column, event = [], events } = readOutcome();
  const now = events ? [events] : [event].flat().map((value) => JSON.stringify([column, value]));
  if (!now.length) return;
  if (!judged.every((each) => now.includes(each))) $("event_is").value = "";
  judged = now;
}
