// The import form: each change requests a dry run, and only the previewed body can be imported.
import { callApi, isConnectionError } from "../operating/calls.js";
import { refreshPage } from "../operating/live.js";
import { renderLabelReport, renderMetadataReport } from "./reports.js";

const form = document.getElementById("import");
const controls = form.querySelector("fieldset");
const output = form.querySelector("output");
const alert = form.querySelector("[role=alert]");
const importButton = form.querySelector(".primary");
const renderReport = { sheet: renderMetadataReport, labels: renderLabelReport }[form.dataset.kind];

let file; // an in-memory copy, so that later changes on disk can't differ from the preview
let previewedBody;
let latestRequestId = 0;

function buildBody() {
  const { path, encoding } = form.elements;
  const checkboxes = [...output.querySelectorAll("[name=replaces]")];
  return {
    ...(path ? { path: path.value } : { file }),
    ...(encoding.value && { encoding: encoding.value }),
    ...(checkboxes.length && {
      replaces: checkboxes.map((checkbox) => (checkbox.checked ? Number(checkbox.value) : 0)),
    }),
  };
}

function sendImport(body) {
  if (!body.file) return callApi("POST", form.dataset.url, body);
  const data = new FormData();
  for (const [name, values] of Object.entries(body)) {
    for (const value of [values].flat()) data.append(name, value);
  }
  return callApi("POST", form.dataset.url, data);
}

function showError(message) {
  alert.textContent = message;
  alert.hidden = false;
}

/** Discards the preview and any pending response, and returns the id for the next request. */
function invalidatePreview() {
  importButton.disabled = alert.hidden = true;
  output.replaceChildren();
  return ++latestRequestId;
}

async function previewImport() {
  const body = buildBody();
  const requestId = invalidatePreview();
  if (!(body.file || body.path)) return;
  output.textContent = "Reading…";
  try {
    const report = await sendImport({ ...body, dry_run: true });
    if (requestId !== latestRequestId) return;
    output.replaceChildren(...renderReport(report, { isPreview: true }));
    // `replaces: [0]` stops the server from replacing an import made after the preview.
    previewedBody = form.dataset.kind === "labels" ? { replaces: [0], ...buildBody() } : body;
    importButton.disabled = false;
  } catch (error) {
    if (requestId !== latestRequestId) return;
    output.replaceChildren();
    showError(
      isConnectionError(error)
        ? "The server can’t be reached. Nothing was imported."
        : error.message,
    );
  }
}

async function readChosenFile() {
  const [chosen] = form.elements.file.files;
  const requestId = invalidatePreview();
  file = undefined;
  if (!chosen) return;
  const maxBytes = Number(form.dataset.maxBytes);
  if (chosen.size > maxBytes)
    return showError(`${chosen.name} is over the limit of ${maxBytes / 1e6} MB.`);
  const content = await chosen.arrayBuffer().catch(() => null);
  if (requestId !== latestRequestId) return;
  if (!content) return showError(`${chosen.name} can’t be read.`);
  file = new File([content], chosen.name);
  form.elements.encoding.value = "";
  await previewImport();
}

async function commitImport() {
  controls.disabled = importButton.disabled = alert.hidden = true;
  try {
    output.replaceChildren(...renderReport(await sendImport(previewedBody), { isPreview: false }));
    output.scrollIntoView({ block: "nearest" });
  } catch (error) {
    showError(
      isConnectionError(error) ? `${error.message} Importing it again is safe.` : error.message,
    );
    importButton.disabled = false;
  }
  controls.disabled = false;
  await refreshPage();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  previewImport();
});
form.addEventListener("change", ({ target }) => {
  if (target.name === "file") readChosenFile();
  else if (target.name !== "path") previewImport();
});
form.addEventListener("drop", () => form.elements.file && readChosenFile());
form.elements.path?.addEventListener("input", invalidatePreview);
// Choosing the same file again, after correcting it, fires no "change" unless the input is empty.
form.elements.file?.addEventListener("click", ({ target }) => {
  target.value = "";
  readChosenFile();
});
importButton.addEventListener("click", commitImport);
