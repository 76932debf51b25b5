// The report on show. It is set in the page and not in a frame, so that it prints whole and adds nothing to the history.

import { $, element } from "./dom.js";

// A shadow root keeps the styles of the report and of the form apart.
const shown = $("report").attachShadow({ mode: "open" });

/** Reads a reply as a report, which is known by the model document in it. */
export const asReport = {
  type: "text/html",
  async read(blob) {
    const page = new DOMParser().parseFromString(await blob.text(), "text/html");
    const link = page.querySelector("a#model-document[href^='data:application/json;base64,']");
    if (!link) return null;
    const bytes = Uint8Array.from(atob(link.href.split(",")[1]), (letter) => letter.charCodeAt(0));
    return { blob, page, link, model: await new Response(bytes).json() };
  },
};

export function showReport({ blob, page, link }) {
  // The address of an earlier report is never revoked, since its tab may be reloaded.
  $("open").href = $("download").href = URL.createObjectURL(blob);
  Object.assign($("download-model"), { href: link.href, download: link.download });
  shown.replaceChildren(element("html", {}, page.querySelector("style"), page.body));
  $("result").hidden = false;
  $("result-title").focus();
  $("result").scrollIntoView();
}
