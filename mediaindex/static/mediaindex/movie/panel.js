// Renders a Review: inspector, scene list, sign-off status, errors, history and conflict dialog.
import { renderConflict } from "./conflict.js";
import { getStillUrl, timecode } from "./data.js";
import {
  formatConcepts,
  formatCount,
  formatLength,
  formatTime,
  getElement,
  getField,
} from "./format.js";
import { renderHistory } from "./history.js";
import { listSuggestions, renderInspector, showState } from "./inspector.js";

export function renderPanel(review) {
  const { summary, scenes, unreviewed } = review;
  getElement("scene-count").textContent = unreviewed.length
    ? `${unreviewed.length} of ${scenes.length} to review`
    : scenes.length || "";
  renderInspector(review);
  renderScenes(review);
  renderSignOffStatus(review);
  renderFailure(review);
  renderHistory(summary);
  renderConflict(review);
  const undo = document.querySelector('[data-command="undo"]');
  if (undo)
    Object.assign(undo, {
      disabled: !summary.undoable,
      title: summary.undoable ? `Undo (U): ${summary.undoable.summary}` : "",
    });
}

/** Rows are reused, which preserves the focus and the loaded images. */
function renderScenes({ scenes, selected }) {
  const list = getElement("scenes");
  while (list.children.length > scenes.length) list.lastElementChild.remove();
  scenes.forEach((scene, index) => {
    const row =
      list.children[index] ??
      list.appendChild(getElement("scene-row").content.firstElementChild.cloneNode(true));
    const button = row.firstElementChild;
    const image = row.querySelector("img");
    button.value = scene.key;
    image.hidden = scene.still_ms === null;
    if (!image.hidden && image.getAttribute("src") !== getStillUrl(scene.still_ms))
      image.src = getStillUrl(scene.still_ms);
    getField(row, "in").textContent = timecode.format(scene.first);
    showState(getField(row, "state"), scene);
    const details = [formatLength(scene), scene.severity, describeConcepts(scene)];
    getField(row, "about").textContent = details.filter(Boolean).join(" · ");
    if (scene === selected && list.dataset.selected !== scene.key)
      scrollToRow(row, list.parentElement);
    button.setAttribute("aria-current", scene === selected);
  });
  list.dataset.selected = selected?.key;
}

function describeConcepts(scene) {
  if (scene.concepts) return formatConcepts(scene.concepts);
  const suggested = formatConcepts(listSuggestions(scene));
  return suggested && `suggested: ${suggested.toLowerCase()}`;
}

/** Scrolls only `container`; scrollIntoView would also scroll the page. */
function scrollToRow(row, container) {
  const minScrollTop = row.offsetTop + row.offsetHeight - container.clientHeight + 8;
  container.scrollTop = Math.min(row.offsetTop - 8, Math.max(container.scrollTop, minScrollTop));
}

function renderSignOffStatus({ summary: { sign_off: signOff, scenes, not_analysed } }) {
  const isSigned = signOff?.state === "signed";
  const isComplete = scenes.every(({ state }) => state !== "unreviewed");
  Object.assign(getElement("sign-off-badge"), {
    hidden: !signOff,
    className: `badge ${signOff?.state}`,
    textContent: isSigned ? ["Signed off", signOff.rating].filter(Boolean).join(" · ") : "Reopened",
  });

  const notice = getElement("sign-off-status");
  const scope = not_analysed.length ? " in what it analysed" : "";
  let text = "";
  if (isSigned) text = describeSignOff(signOff);
  else if (signOff) text = `Reopened. ${signOff.reopened_because}`;
  else if (!scenes.length) text = `The model found no violent scene${scope}.`;
  else if (isComplete) text = "Every scene has a verdict.";
  if (notice.firstElementChild.textContent !== text) notice.parentElement.scrollTop = 0;
  notice.firstElementChild.textContent = text;
  notice.hidden = !text;
  notice.className = `notice ${isSigned ? "success" : signOff ? "warning" : ""}`;
  for (const button of document.querySelectorAll('[data-command="sign-off"]')) {
    button.hidden = isSigned || (notice.contains(button) && !isComplete);
    button.classList.toggle("primary", isComplete);
  }
  notice.querySelector('[data-command="change-rating"]')?.toggleAttribute("hidden", !isSigned);
}

function describeSignOff({ reviewer, signed_at, rating, advisory }) {
  const sentences = [
    `Signed off by ${reviewer}, ${formatTime(signed_at)}.`,
    rating ? `Rated ${rating}.` : "Not rated.",
    advisory && `“${advisory}”`,
  ];
  return sentences.filter(Boolean).join(" ");
}

function renderFailure({ errorMessage, unsavedDrafts, conflictedDraft }) {
  const { length } = unsavedDrafts;
  const unsaved = length ? `Your changes to ${formatCount(length, "scene")} are not saved.` : "";
  const text = conflictedDraft
    ? "A scene that you are editing has changed. Finish the note to compare the two versions."
    : `${errorMessage} ${unsaved}`.trim();
  const notice = getElement("failure");
  notice.hidden = !text || Boolean(conflictedDraft && document.activeElement.id !== "note");
  if (notice.firstElementChild.textContent !== text) notice.firstElementChild.textContent = text;
  notice.lastElementChild.hidden = Boolean(conflictedDraft);
  notice.lastElementChild.textContent = length ? "Save now" : "Refresh";
}
