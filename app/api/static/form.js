// The form holds every choice. This module fills it from a table's columns and reads it as a request.

import { $, counted, offer } from "./dom.js";

const FILE_FIELDS = ["sheet", "header_row", "footer_rows", "delimiter", "decimal", "percent", "encoding"];
const SHOWN_LEVELS = 4;

/** By name: what the service said of each column, with its list item and controls. */
export let columns = new Map();

export const isFeature = (column) => column.tick.checked && !column.tick.disabled;

/** List the columns. Those that were listed before keep their choices. */
export function showColumns(summaries) {
  columns = new Map(summaries.map((summary, index) => [summary.name, listItem(summary, index)]));
  $("columns").replaceChildren(...[...columns.values()].map((column) => column.item));
  for (const select of document.querySelectorAll("select.column")) {
    offer(select, [...columns.keys()], select.required ? "Choose a column" : "None");
  }
}

function listItem(summary, index) {
  const item = $("column").content.firstElementChild.cloneNode(true);
  const find = (selector) => item.querySelector(selector);
  const column = { summary, item, tick: find("input"), type: find(".type"), missing: find(".missing"), slot: find(".slot") };
  find("bdi").textContent = item.ariaLabel = summary.name;
  Object.assign(find(".summary"), { id: `summary-${index}`, textContent: describe(summary) });
  column.tick.setAttribute("aria-describedby", `summary-${index}`);
  column.type.parentElement.hidden = summary.kind !== "ambiguous" && !(summary.kind === "numeric" && summary.levels);
  column.missing.parentElement.hidden = summary.missing === 0 && summary.kind !== "ambiguous";
  const before = columns.get(summary.name);
  if (before) {
    column.tick.checked = before.tick.checked;
    for (const setting of ["type", "missing"]) {
      if (!column[setting].parentElement.hidden) column[setting].value = before[setting].value;
    }
  }
  return column;
}

function describe({ kind, distinct, levels, missing }) {
  const what = { numeric: "Numbers", categorical: "Text", ambiguous: "Unclear type" }[kind];
  const count = distinct === undefined ? "" : `, ${counted(distinct, "value")}`;
  const shown = levels?.length ? `: ${levels.slice(0, SHOWN_LEVELS).join(", ")}` : "";
  const more = levels?.length > SHOWN_LEVELS ? ", …" : "";
  return `${what}${count}${shown}${more}${missing ? ` · ${missing.toLocaleString("en")} missing` : ""}`;
}

/** Bring the controls that depend on others up to date. */
export function reconcile() {
  const isGrouped = $("grouped").checked;
  $("individual-fields").hidden = $("individual-fields").disabled = isGrouped;
  $("grouped-fields").hidden = $("grouped-fields").disabled = !isGrouped;

  const outcome = columns.get($("outcome").value)?.summary;
  const levels = outcome?.levels ?? [];
  // A table in which nothing happened may still be asked about the event 1.
  const events = levels.join() === "0" ? ["0", "1"] : levels;
  offer($("event"), events, outcome && !events.length ? "This column is no outcome" : "Choose a value");
  $("event").value ||= events.length > 2 ? "" : (events.find((level) => /^(1|true)$/i.test(level)) ?? "");
  $("event").required = events.length > 0; // Otherwise the service says best what is wrong.

  const taken = [...outcomeColumns(), $("weights").value, $("offset").value];
  for (const [name, column] of columns) column.tick.disabled = taken.includes(name);
}

export const outcomeColumns = () => ($("grouped").checked ? ["events", "trials"] : ["outcome"]).map((id) => $(id).value);

/** The entries that have a value, as an object; undefined, which JSON leaves out, if none has. */
function given(entries) {
  const kept = entries.filter(([, value]) => value !== "" && value !== undefined);
  return kept.length ? Object.fromEntries(kept) : undefined;
}

function fields(...ids) {
  return ids.map($).map(({ id, type, value }) => [id, type === "number" && value ? Number(value) : value]);
}

export function fileOptions() {
  const words = $("missing").value.split(",").map((word) => word.trim()).filter(Boolean);
  const missing = words.length || $("na-is-level").checked ? words : undefined;
  return given([...fields(...FILE_FIELDS), ["missing", missing]]);
}

export function reportRequest() {
  const features = [...columns].filter(([, column]) => isFeature(column));
  const outcome = $("grouped").checked ? fields("events", "trials") : [["column", $("outcome").value], ...fields("event")];
  const settings = ({ type, missing }) => given([["type", type.value], ["missing", missing.value]]);
  return {
    outcome: given([...outcome, ...fields("event_is")]),
    features: features.map(([name]) => name),
    encoding: given(features.map(([name, column]) => [name, settings(column)])),
    ...given(fields("weights", "offset", "inference")),
    calibration: given([["method", $("calibration").value]]),
    file: fileOptions(),
  };
}
