// Renders the selected scene's span, concepts, note, verdict and save state.
import { stateLabels, threshold, timecode } from "./data.js";
import { formatLength, formatTime, getElement, getField } from "./format.js";

const inspector = getElement("inspector");

export function renderInspector({ selected: scene, scenes }) {
  inspector.hidden = !scene;
  if (!scene) return;
  const title = scene.isNew ? "New scene" : `Scene ${scenes.indexOf(scene) + 1}`;
  getField(inspector, "title").textContent = `${title} · ${formatLength(scene)}`;
  showState(getField(inspector, "state"), scene);
  getField(inspector, "evidence").textContent = describeEvidence(scene);
  getField(inspector, "in").textContent = timecode.format(scene.first);
  getField(inspector, "out").textContent = timecode.format(scene.end);
  getField(inspector, "status").textContent = describeStatus(scene);
  renderChoices(scene);
  renderNote(scene);

  const hasUnsentEdits = Boolean(scene.draft?.hasUnsentEdits);
  for (const [name, isShown] of [
    ["discard", hasUnsentEdits],
    ["withdraw", scene.verdict && !hasUnsentEdits],
  ])
    getField(inspector, name)?.toggleAttribute("hidden", !isShown);
}

/** The concepts whose score reaches `threshold`. */
export function listSuggestions({ scores }) {
  return Object.keys(scores).filter((name) => scores[name] >= threshold);
}

/** Show the stored state, or the save state while there is a draft. */
export function showState(badge, { state, draft }) {
  const [className, textContent] = !draft
    ? [state, stateLabels[state]]
    : draft.isSaving
      ? ["", "Saving…"]
      : ["warning", "Not saved"];
  Object.assign(badge, { className: `badge ${className}`, textContent });
}

function renderChoices(scene) {
  const suggestions = listSuggestions(scene);
  const isListed = scene.concepts !== null;
  const chosen = {
    concept: scene.concepts ?? [],
    severity: [scene.severity],
    verdict: [scene.verdict],
  };
  for (const button of inspector.querySelectorAll("button[value]")) {
    const { command } = button.dataset;
    const isChosen = chosen[command].includes(button.value);
    button.setAttribute("aria-pressed", isChosen);
    if (command !== "concept") continue;
    const isSuggested = !isChosen && suggestions.includes(button.value);
    button.classList.toggle("suggested", isSuggested && !isListed);
    button.classList.toggle("ruled-out", isSuggested && isListed);
    button.title = !isSuggested ? "" : isListed ? "Ruled out" : "Suggested by the model";
  }
  // Hide without changing the layout, so that no button moves under the pointer.
  getField(inspector, "suggestions").classList.toggle("unused", isListed || !suggestions.length);
}

function renderNote({ note }) {
  const field = getElement("note");
  // The server trims notes. Assigning a trimmed note to the focused field would move the caret.
  const isSame = document.activeElement === field && field.value.trim() === note;
  if (!isSame && field.value !== note) field.value = note;
}

function describeStatus({ draft, verdict, reviewer, reviewed_at }) {
  if (draft) return verdict ? "" : "A verdict saves this.";
  return verdict ? `${reviewer}, ${formatTime(reviewed_at)}` : "";
}

function describeEvidence(scene) {
  if (scene.isNew) return "Set its ends with I and O.";
  if (scene.violence === null) return "The model did not analyse this stretch.";
  const modalities = ["picture", "sound"];
  const raised = modalities.filter((name) => scene[name] >= threshold).join(" and ");
  const missing = modalities.find((name) => scene[name] === null);
  const parts = [
    `Violence ${scene.violence.toFixed(3)}`,
    raised && scene.violence >= threshold && `raised by ${raised}`,
    missing && `${missing} not analysed`,
  ];
  return parts.filter(Boolean).join(" · ");
}
