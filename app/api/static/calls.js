// Calls to the service, one at a time, with progress, a way to cancel, and the key if one is needed.

import { $ } from "./dom.js";

const STRANGER = "Something between you and the service answered in its place, such as a sign-in page. Sign in in another tab, and try again.";
const UNREACHABLE = "The service could not be reached, or the file has changed since you chose it. If so, choose it again.";

let running = null;
let key = "";

export const hasKey = () => key !== "";

/** Ways to read a reply. Each gives nothing for one that is not the service's, which a status of 200 does not prove. */
export const asJson = (field) => ({
  type: "application/json",
  async read(blob) {
    const answer = await new Response(blob).json().catch(() => null);
    return answer?.[field] === undefined ? null : answer;
  },
});
export const asCsv = { type: "text/csv", read: (blob, header) => ({ blob, header }) };

/** Post a request, with a file if it has one. Gives `{ answer }`, or `{ problem }`, or `{}` if it was cancelled. */
export async function call(path, { request, file, reply, activity }) {
  const sent = await send(path, body(request, file), reply.type, activity);
  if (!sent) return {};
  const type = sent.getResponseHeader("Content-Type")?.split(";")[0];
  if (type === "application/problem+json") {
    const problem = JSON.parse(await sent.response.text());
    if (problem.code !== "unauthorized") return { problem };
    await askForKey();
    return call(path, { request, file, reply, activity });
  }
  if (sent.status === 0) return { problem: { detail: UNREACHABLE } };
  const answer = sent.status === 200 && type === reply.type && (await reply.read(sent.response, (name) => sent.getResponseHeader(name)));
  return answer ? { answer } : { problem: { detail: `${STRANGER} (Its status was ${sent.status}.)` } };
}

/** Stop the call that is under way, if there is one, and say why. */
export function cancel(reason = "Cancelled.") {
  if (!running) return;
  running.abort();
  announce(reason);
}

export function announce(text, isBusy = false) {
  $("status").textContent = text;
  $("progress").hidden = $("cancel").hidden = !isBusy;
  $("progress").removeAttribute("value");
}

function body(request, file) {
  if (!file) return new Blob([JSON.stringify(request)], { type: "application/json" });
  const form = new FormData();
  form.append("request", JSON.stringify(request));
  form.append("data", file);
  return form;
}

// Not fetch, which does not tell how much of an upload has gone.
function send(path, content, accept, activity) {
  cancel();
  const request = (running = new XMLHttpRequest());
  request.open("POST", path);
  request.responseType = "blob";
  request.setRequestHeader("Accept", accept);
  if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
  request.upload.onprogress = ({ loaded, total }) => ($("progress").value = loaded / total);
  request.upload.onload = () => announce(activity, true);
  announce("Sending…", true);
  return new Promise((resolve) => {
    request.onabort = request.onload = request.onerror = ({ type }) => {
      running = null;
      announce("");
      resolve(type === "abort" ? null : request);
    };
    request.send(content);
  });
}

// Calls that meet the same refusal wait for the same answer.
let keyEntered = null;

function askForKey() {
  $("key-reason").textContent = key ? "That key was not accepted." : "This service needs a key. It is kept only until you leave the page.";
  $("key-form").hidden = false;
  $("key").focus();
  $("key").select();
  return (keyEntered ??= new Promise((resolve) => {
    $("key-form").onsubmit = (event) => {
      event.preventDefault();
      key = $("key").value.trim();
      $("key-form").hidden = true;
      keyEntered = null;
      resolve();
    };
  }));
}
