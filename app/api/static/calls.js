// Calls to the service, one at a time, with progress, a way to cancel, and the key if one is needed.

import { $ } from "./dom.js";

let running = null;
let key = "";

export const hasKey = () => key !== "";

/** Post a table. Gives `{ body }`, a blob; or `{ problem }`; or `{}` if it was cancelled. */
export async function call(path, file, request, activity) {
  const form = new FormData();
  form.append("request", JSON.stringify(request));
  form.append("data", file);
  const answer = await send(path, form, activity);
  if (answer.problem?.code !== "unauthorized") return answer;
  await askForKey();
  return call(path, file, request, activity);
}

export function cancel() {
  running?.abort();
}

export function announce(text, isBusy = false) {
  $("status").textContent = text;
  $("progress").hidden = $("cancel").hidden = !isBusy;
  $("progress").removeAttribute("value");
}

// Not fetch, which does not tell how much of an upload has gone.
function send(path, form, activity) {
  cancel();
  const request = (running = new XMLHttpRequest());
  request.open("POST", path);
  request.responseType = "blob";
  if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
  request.upload.onprogress = ({ loaded, total }) => ($("progress").value = loaded / total);
  request.upload.onload = () => announce(activity, true);
  announce("Sending the table…", true);
  return new Promise((resolve) => {
    request.onabort = () => {
      announce("Cancelled.");
      resolve({});
    };
    request.onload = request.onerror = () => {
      announce("");
      resolve(request.status === 200 ? { body: request.response } : refusal(request));
    };
    request.send(form);
  });
}

async function refusal(request) {
  if (request.getResponseHeader("Content-Type") === "application/problem+json") {
    return { problem: JSON.parse(await request.response.text()) };
  }
  const detail = request.status
    ? `Something between you and the service answered with status ${request.status}.`
    : "The service could not be reached, or the file has changed since you chose it. If so, choose it again.";
  return { problem: { detail } };
}

function askForKey() {
  $("key-reason").textContent = key
    ? "That key was not accepted."
    : "This service needs a key. It is kept only until you leave the page.";
  $("key-form").hidden = false;
  $("key").focus();
  $("key").select();
  return new Promise((resolve) => {
    $("key-form").onsubmit = (event) => {
      event.preventDefault();
      key = $("key").value.trim();
      $("key-form").hidden = true;
      resolve();
    };
  });
}
