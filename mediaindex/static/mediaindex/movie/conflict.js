// The conflict dialog: shows the stored scene and the draft until the reviewer keeps one.
import { Draft } from "./draft.js";
import { stateLabels, timecode } from "./data.js";
import { formatConcepts, formatTime, getElement, getField } from "./format.js";
import { describeScene } from "./review.js";

const dialog = getElement("conflict");
let shownConflict = null;
let replacement = null;

export function renderConflict({ conflictedDraft: draft }) {
  if (!dialog || !draft) return dialog?.close();
  // A modal dialog takes the focus, which would drop keystrokes from a note being typed.
  if (!dialog.open && document.activeElement === getElement("note")) return;
  if (draft.conflict !== shownConflict || !dialog.open) {
    shownConflict = draft.conflict;
    replacement = draft.createRebased();
    const { scene } = draft.conflict;
    showVersion(getField(dialog, "theirs"), scene && new Draft(scene));
    showVersion(getField(dialog, "mine"), replacement);
    getField(dialog, "cause").textContent = describeCause(scene);
  }
  if (!dialog.open) dialog.showModal();
}

export function bindConflictDialog(review) {
  if (!dialog) return;
  const note = getField(getField(dialog, "mine"), "note");
  note.addEventListener("input", () => {
    replacement.edits.note = review.conflictedDraft.edits.note = note.value;
  });
  getField(dialog, "keep-theirs").addEventListener("click", ({ detail }) => {
    if (detail < 2) review.resolveConflict(null);
  });
  getField(dialog, "keep-mine").addEventListener("click", ({ detail }) => {
    if (detail < 2) review.resolveConflict(replacement);
  });
  dialog.addEventListener("close", () => renderConflict(review));
}

function describeCause(scene) {
  if (!scene) return "This scene no longer exists.";
  if (!scene.reviewer) return "Its ends have changed, or its decision was withdrawn.";
  return `${scene.reviewer} decided it on ${formatTime(scene.reviewed_at)}.`;
}

function showVersion(section, draft) {
  const scene = draft && describeScene(draft);
  const severity = scene?.verdict !== "rejected" && scene?.severity;
  const texts = {
    verdict: scene ? stateLabels[scene.verdict ?? "unreviewed"] : "No scene",
    span: scene ? `${timecode.format(scene.first)} – ${timecode.format(scene.end)}` : "",
    details: [severity, formatConcepts(scene?.concepts ?? [])].filter(Boolean).join(" · "),
  };
  for (const [name, text] of Object.entries(texts)) getField(section, name).textContent = text;
  getField(section, "verdict").className = `badge ${scene?.verdict ?? "unreviewed"}`;
  getField(section, "note").value = scene?.note ?? "";
}
