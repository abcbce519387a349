// Renders a CutEditor: the running time, the assessment, and the list of removals.
import { frameCount, timecode } from "../movie/data.js";
import {
  createElement,
  formatDuration,
  formatLength,
  formatTime,
  getElement,
  getField,
} from "../movie/format.js";

const panel = getElement("cut");
const setText = (name, text) => (getField(panel, name).textContent = text);
const getButton = (command) => panel.querySelector(`[data-command="${command}"]`) ?? {};

export function renderPanel(editor, scenes, isPreviewing) {
  const { draft, stored, isChanged, selected } = editor;
  const keptCount = editor.kept.reduce((sum, { first, end }) => sum + end - first, 0);
  setText("running-time", formatRunningTime(keptCount));
  setText("removed", `${formatDuration(timecode.toSeconds(frameCount - keptCount))} removed`);
  setText("status", describeStatus(editor));
  getElement("target").value = draft.rating ?? "";
  renderAssessment(editor);
  getElement("removals").replaceChildren(
    ...draft.removals.map((removal, index) => createRow(removal, index, removal === selected, scenes)),
  );
  getField(panel, "empty").hidden = draft.removals.length > 0;
  getField(panel, "ends").hidden = !selected;
  if (selected) {
    setText("in", timecode.format(selected.first));
    setText("out", timecode.format(selected.end));
  }
  getButton("undo").disabled = !editor.canUndo;
  getButton("revert").hidden = !isChanged;
  getButton("discard").hidden = isChanged || !stored.revision;
  // Exports read the stored cut, so they would differ from an edited preview.
  for (const element of document.querySelectorAll("[data-needs-saved]")) element.inert = isChanged;
  for (const button of document.querySelectorAll('[data-command="show"]'))
    button.setAttribute("aria-pressed", (button.value === "cut") === isPreviewing);
}

/** Hours, minutes and seconds of real time, which drop-frame and 23.976 timecodes are not. */
function formatRunningTime(count) {
  const clock = new Date(Math.round(timecode.toSeconds(count) * 100) * 10).toISOString();
  return clock.slice(11, 22);
}

function describeStatus({ isChanged, stored: { saved_by, saved_at } }) {
  if (isChanged) return "Not saved. Save it to export it.";
  if (saved_by) return `Saved by ${saved_by}, ${formatTime(saved_at)}.`;
  return "No cut is saved, so every scene confirmed as violent is removed.";
}

function renderAssessment({ assessment, draft }) {
  const notices = getField(panel, "assessment");
  notices.ariaBusy = !assessment;
  if (!assessment) return;
  const { achieved_rating, advisory, problems, warnings } = assessment;
  const createNotice = (tone) => (textContent) =>
    createElement("p", { className: `notice ${tone}`, textContent });
  setText("rating", achieved_rating ?? "None");
  setText("advisory", advisory ?? "");
  const cleared = draft.rating && !problems.length ? [`It is within ${draft.rating}.`] : [];
  notices.replaceChildren(
    ...cleared.map(createNotice("success")),
    ...[...problems, ...warnings].map(createNotice("warning")),
  );
}

function createRow(removal, index, isSelected, scenes) {
  const row = getElement("removal-row").content.firstElementChild.cloneNode(true);
  const covered = scenes.filter(
    ({ state, first, end }) => state === "confirmed" && first < removal.end && end > removal.first,
  );
  const severities = [...new Set(covered.map(({ severity }) => severity || "no severity"))];
  row.firstElementChild.value = index;
  row.firstElementChild.setAttribute("aria-current", isSelected);
  getField(row, "range").textContent =
    `${timecode.format(removal.first)} – ${timecode.format(removal.end)}`;
  getField(row, "about").textContent =
    `${formatLength(removal)} · ${severities.join(", ") || "no violent scene"}`;
  return row;
}
