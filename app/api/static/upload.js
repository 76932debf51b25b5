// A chosen file, the options for reading it, and what the service finds in it.

import { asJson, call } from "./calls.js";
import { $, counted, element } from "./dom.js";
import { checkFields, control, offer, offerIf, readFields, showChoices } from "./fields.js";
import { clearProblems, showProblem } from "./problems.js";

export class Upload {
  file = null;
  /** The reply of /v1/columns. It is null unless it is of this file with these options. */
  table = null;
  #reading = null;

  /** `root` holds the file input, and gains the options. It is sent a `table` event whenever `table` changes. */
  constructor(root) {
    root.append(document.importNode($("upload").content, true));
    this.root = root;
    this.input = root.querySelector("input[type=file]");
    this.options = root.querySelector("form");
    // Or choosing the same file again, once it has been corrected, would not count as a change.
    this.input.addEventListener("click", () => (this.input.value = ""));
    this.input.addEventListener("change", () => this.input.files.length && this.use(this.input.files[0]));
    this.options.addEventListener("input", () => showChoices(this.options.parentElement));
    this.options.addEventListener("change", () => this.#readAgain());
  }

  get fields() {
    return readFields(this.options);
  }

  /** The user's own words in this table, which a message may quote. */
  get names() {
    return this.table?.columns.flatMap(({ name, levels }) => [name, ...(levels ?? [])]) ?? [];
  }

  /** The numbers that a spreadsheet gives these rows. A Parquet or Arrow file has none. */
  lines(rows) {
    const runs = this.table?.lines;
    return runs && rows.map((row) => {
      const run = runs.findLast((run) => run.row <= row);
      return run.line + row - run.row;
    });
  }

  use(file) {
    this.file = file;
    // What settled one file's doubts would be a guess about the next.
    this.options.reset();
    this.#offerSheets([]);
    this.root.dispatchEvent(new Event("file"));
    return this.#readAgain();
  }

  /** Wait for the table, and read it if that has failed or was cancelled. Gives whether it was read. */
  async ready() {
    if (!this.table && !this.#reading) this.#readAgain();
    while (this.#reading) await this.#reading;
    return this.table !== null;
  }

  #readAgain() {
    showChoices(this.options.parentElement);
    if (!this.file) return null;
    this.#show(null);
    clearProblems(this.root);
    const reading = this.#ask().then((reply) => {
      if (this.#reading !== reading) return; // A later reading has taken over.
      this.#reading = null;
      this.#receive(reply);
    });
    return (this.#reading = reading);
  }

  async #ask() {
    if (!checkFields(this.options)) return {};
    return call("v1/columns", { request: this.fields, file: this.file, reply: asJson("columns"), activity: "Reading the columns…" });
  }

  #receive({ answer, problem }) {
    if (answer) {
      this.#offerSheets(answer.sheets ?? []);
      this.#show(answer);
    } else if (problem) {
      if (problem.code?.endsWith("_sheet")) this.#offerSheets(problem.choices);
      showProblem(problem, this.root.querySelector(".slot"), this);
    }
  }

  #offerSheets(names) {
    const sheet = control(this.options, "file.sheet");
    offer(sheet, names, "Detect");
    offerIf(sheet, names.length > 1);
  }

  #show(table) {
    this.table = table;
    const shape = this.root.querySelector(".shape");
    const size = table ? `: ${counted(table.rows, "row")}, ${counted(table.columns.length, "column")}.` : "";
    shape.replaceChildren(element("bdi", {}, this.file.name), size);
    shape.hidden = false;
    this.root.dispatchEvent(new Event("table"));
  }
}
