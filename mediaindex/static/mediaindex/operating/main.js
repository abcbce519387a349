// A button or form with data-call="METHOD URL" calls the API, and the page is then refreshed.
import { createClipProgress } from "../clip-progress.js";
import { showToast } from "../toast.js";
import { callApi, createElement } from "./calls.js";
import { fillForm, readFormBody } from "./fields.js";
import { refreshPage } from "./live.js";
import { uploadAll } from "./uploads.js";

const formatCount = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const renderList = (lines) =>
  lines.length
    ? [createElement("ul", "", ...lines.map((line) => createElement("li", "", line)))]
    : [];

const renderSecret = (name, secret) => [
  createElement(
    "p",
    "notice success",
    `Copy ${name} now; it can’t be shown again. `,
    Object.assign(createElement("code", "", secret), { id: "secret" }),
  ),
];

// Renders the response of a form with data-shows. Other forms close their dialog.
const RESULT_RENDERERS = {
  secret: ({ secret }) => renderSecret("the secret", secret),
  password: ({ username, secret }) => renderSecret(`the password of ${username}`, secret),
  clip: (clip, form) => [createClipProgress(clip, form.dataset.call.split(" ")[1])],
  ingested: ({ found, waiting, refused }) => [
    createElement(
      "p",
      "notice success",
      `Found ${formatCount(found, "media file")}; ${waiting} to index.`,
    ),
    ...renderList(refused.map(({ path, cause }) => `${path}: ${cause}`)),
  ],
};

function requestConfirmation(question, confirmLabel) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector(".primary").textContent = confirmLabel;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }),
  );
}

// Builds the toast from the response, for data-reports. data-done gives a fixed message instead.
const MESSAGE_FORMATTERS = {
  retried: ({ retried }) =>
    retried ? `Queued ${formatCount(retried, "file")} again.` : "There was nothing left to retry.",
  resent: ({ resent }) =>
    resent
      ? `Queued ${formatCount(resent, "message")} again.`
      : "Every message has arrived already.",
  assigned: ({ assigned, skipped }) =>
    `Assigned ${formatCount(assigned, "film")}.` +
    (skipped ? ` Left ${formatCount(skipped, "film")} with someone else.` : ""),
  training: ({ name }) => `The training of ${name} is queued.`,
  version: ({ name, stage, is_new }) =>
    is_new
      ? `Imported as the candidate ${name}.`
      : `Nothing was imported: it is here already as ${name} (${stage}).`,
};

function reportSuccess({ reports, done }, response) {
  const message = reports ? MESSAGE_FORMATTERS[reports](response) : done;
  if (message) showToast(message);
}

async function handleApiButton(button) {
  const { call: target, body, confirm } = button.dataset;
  if (button.ariaBusy || (confirm && !(await requestConfirmation(confirm, button.textContent))))
    return;
  button.ariaBusy = "true";
  try {
    reportSuccess(button.dataset, await callApi(...target.split(" "), body && JSON.parse(body)));
  } catch (error) {
    showToast(error.message, { isError: true });
  }
  await refreshPage();
  button.ariaBusy = null;
}

const isSubmitting = (form) => form.querySelector("button.primary").disabled;

function clearResult(form) {
  form.querySelector("[role=alert]").hidden = true;
  form.querySelector("output")?.replaceChildren();
}

function openDialog(button) {
  const dialog = document.getElementById(button.dataset.open);
  const form = dialog.querySelector("form");
  if (!isSubmitting(form)) {
    form.reset();
    clearResult(form);
    form.dataset.address = button.dataset.address ?? "";
    fillForm(form, button);
  }
  dialog.showModal();
}

/** Send the form, and return whether its dialog must stay open to show the output. */
async function sendForm(form) {
  const [method, url = form.dataset.address] = form.dataset.call.split(" ");
  const output = form.querySelector("output");
  if ("uploads" in form.dataset) {
    const failureCount = await uploadAll(url, [...form.elements.files.files], output);
    form.reset();
    return failureCount > 0;
  }
  const body = readFormBody(form);
  if (method === "PATCH" && !Object.keys(body).length) {
    showToast("Nothing was changed.");
  } else {
    const response = await callApi(method, url, body);
    if (form.dataset.shows) {
      if (response.secret && !form.querySelector("[readonly]")) form.reset();
      output.replaceChildren(...RESULT_RENDERERS[form.dataset.shows](response, form));
      return true;
    }
    reportSuccess(form.dataset, response);
  }
  form.closest("dialog").close();
  return false;
}

async function submitForm(form) {
  const [alert, button] = ["[role=alert]", "button.primary"].map((selector) =>
    form.querySelector(selector),
  );
  button.disabled = true;
  clearResult(form);
  let needsAttention = true;
  try {
    needsAttention = await sendForm(form);
  } catch (error) {
    alert.textContent = error.message;
    alert.hidden = false;
    // After a conflict the dialog is stale, so let the refresh replace it.
    if (error.status === 409 && form.matches("#live *")) needsAttention = false;
  }
  button.disabled = false;
  const dialog = form.closest("dialog");
  if (!alert.hidden && !(needsAttention && form.isConnected))
    showToast(alert.textContent, { isError: true });
  else if (needsAttention && dialog?.open === false) dialog.showModal(); // closed while pending
  await refreshPage({ unlessInUse: needsAttention && form.matches("#live *") });
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // Ignore the second click of a double click: the first may have put another button there.
  if (button && event.detail > 1) event.preventDefault();
  else if (button?.dataset.call) handleApiButton(button);
  else if (button?.dataset.open) openDialog(button);
  else if (button && "close" in button.dataset) button.closest("dialog").close();
});

// Remove any secret from the DOM when its dialog closes.
document.addEventListener(
  "close",
  ({ target }) => {
    const form = target.querySelector("form[data-call]");
    if (form && !target.open && !isSubmitting(form)) clearResult(form);
  },
  { capture: true },
);

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.call) return;
  event.preventDefault();
  submitForm(event.target);
});

for (const zone of document.querySelectorAll(".drop")) {
  zone.addEventListener("dragover", (event) => event.preventDefault());
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.querySelector("input").files = event.dataTransfer.files;
  });
}
