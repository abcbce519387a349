// Uploads files in chunks, resuming from the server's `received_bytes` after a connection error.
import { callApi, createElement, isConnectionError } from "./calls.js";

const CHUNK_BYTES = 16 << 20;
const MAX_SERVER_ERRORS = 6;
const MAX_RETRY_DELAY_MS = 10_000;

const preventUnload = (event) => event.preventDefault();

/** Return how many of `files` failed. */
export async function uploadAll(url, files, output) {
  const rows = files.map((file) => {
    const row = {
      file,
      progressBar: createElement("progress", ""),
      statusText: createElement("span", "hint", "Waiting"),
    };
    row.progressBar.value = 0;
    row.container = createElement(
      "div",
      "",
      createElement("strong", "", file.name),
      createElement("label", "meter", row.progressBar, row.statusText),
    );
    return row;
  });
  output.replaceChildren(...rows.map((row) => row.container));
  addEventListener("beforeunload", preventUnload);
  let failureCount = 0;
  for (const { file, progressBar, statusText, container } of rows) {
    const showProgress = (fraction) => {
      progressBar.value = fraction;
      statusText.textContent = `${Math.floor(fraction * 100)}%`;
    };
    try {
      if (!file.size) throw new Error("The file is empty.");
      await uploadFile(url, file, showProgress, () => (statusText.textContent = "Reconnecting…"));
      statusText.textContent = "Queued";
    } catch (error) {
      failureCount++;
      container.lastChild.replaceWith(createElement("p", "notice danger", error.message));
    }
  }
  removeEventListener("beforeunload", preventUnload);
  return failureCount;
}

/** Retries connection errors without limit: only the server knows whether a chunk arrived. */
async function uploadFile(url, file, onProgress, onRetry) {
  let upload;
  for (let retryCount = 0, serverErrorCount = 0; !upload?.file;) {
    try {
      if (!upload) upload = await callApi("POST", url, { name: file.name, size_bytes: file.size });
      else if (retryCount) upload = await callApi("GET", `${url}${upload.id}/`);
      if (!upload.file)
        upload = await sendChunk(`${url}${upload.id}/`, file, upload.received_bytes);
      retryCount = serverErrorCount = 0;
      onProgress(upload.received_bytes / file.size);
    } catch (error) {
      // 409: a chunk whose response was lost arrived after `received_bytes` was read.
      const isRetryable = error.status === 409 || error.status >= 500;
      if (!isConnectionError(error) && !(isRetryable && ++serverErrorCount < MAX_SERVER_ERRORS)) {
        if (upload) callApi("DELETE", `${url}${upload.id}/`).catch(() => {});
        throw error;
      }
      onRetry();
      await new Promise((resolve) =>
        setTimeout(resolve, Math.min(500 * 2 ** retryCount++, MAX_RETRY_DELAY_MS)),
      );
    }
  }
}

async function sendChunk(url, file, offset) {
  // Read here: `fetch` reports a file that was changed or deleted as a network error.
  const bytes = await file
    .slice(offset, offset + CHUNK_BYTES)
    .arrayBuffer()
    .catch(() => {
      throw Object.assign(new Error("The file was changed, moved or deleted during the upload."), {
        status: 400,
      });
    });
  return callApi(
    "PUT",
    `${url}?offset=${offset}`,
    new Blob([bytes], { type: "application/octet-stream" }),
  );
}
