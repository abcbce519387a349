// The movie page: connects the player, timeline and review, and defines the commands.
import { openClipDialog } from "./clip.js";
import { bindConflictDialog } from "./conflict.js";
import { isSensitive, page, timecode } from "./data.js";
import { getElement, getField } from "./format.js";
import { loadEarlierChanges } from "./history.js";
import { listSuggestions } from "./inspector.js";
import { bindCommands } from "./keys.js";
import { renderPanel } from "./panel.js";
import { Player } from "./player.js";
import { Review } from "./review.js";
import { SecondPass } from "./second-pass.js";
import { confirmSignOff } from "./signing.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";
import { createTransportCommands } from "./transport.js";

const review = new Review((frame) => {
  player.stop();
  player.seek(frame);
});
const isInViolentScene = (frame) => (review.findSceneAt(frame)?.state ?? "rejected") !== "rejected";
const player = new Player(
  getElement("player"),
  (frame) => isInViolentScene(frame) || isSensitive(frame),
);
const timeline = new Timeline(getElement("timeline"), player, review);
const secondPass = new SecondPass(player, review);
const confirm = (summary) => confirmSignOff(summary, secondPass);
if (getElement("transcript")) new Transcript(getElement("transcript"), player, timeline);
const inspector = getElement("inspector");

const withScene = (action) => () => review.selected && action(review.selected);
const toggleItem = (list, item) =>
  list.includes(item) ? list.filter((each) => each !== item) : [...list, item];

const commands = {
  ...createTransportCommands(player, timeline, withScene),
  "previous-scene": () => review.selectAdjacent(-1, player.frame),
  "next-scene": () => review.selectAdjacent(1, player.frame),
  select: (key) => review.select(key),
  verdict: (verdict) => review.decide(verdict),
  "set-in": () => review.setIn(player.frame),
  "set-out": () => review.setOut(player.frame),
  severity: (level) =>
    review.edit(({ severity }) => ({ severity: severity === level ? "" : level })),
  concept: (name) =>
    review.edit(({ concepts }) => ({ concepts: toggleItem(concepts ?? [], name) })),
  "confirm-suggestions": () => review.edit((scene) => ({ concepts: listSuggestions(scene) })),
  "reject-suggestions": () => review.edit(() => ({ concepts: [] })),
  "edit-concepts": () => focusInInspector('[data-command="concept"]'),
  "type-note": () => focusInInspector("#note"),
  "new-scene": () => review.beginScene(player.frame),
  discard: () => review.discard(),
  withdraw: () => review.withdraw(),
  "discard-or-withdraw": () =>
    review.selected?.draft?.hasUnsentEdits ? review.discard() : review.withdraw(),
  undo: () => review.undo(),
  "save-again": () => review.retry(),
  "earlier-changes": loadEarlierChanges,
  "sign-off": () => review.signOff(confirm),
  "change-rating": () => review.signOff(confirm, { changesRating: true }),
  "second-pass": () => secondPass.start(),
  "play-stretch": (id) => secondPass.play(Number(id)),
  "finish-stretch": () => secondPass.finishStretch(),
  "reopen-stretch": (id) => secondPass.reopenStretch(id),
  clip: () => openClipDialog(review.selected ?? { first: player.frame }),
  "next-film": async () => (await review.refresh()) && location.assign(page.next),
};

function focusInInspector(selector) {
  review.requireSelected();
  inspector.querySelector(selector).focus();
}

function render() {
  renderPanel(review);
  player.render();
}

bindCommands(commands);
bindConflictDialog(review);

const note = getElement("note");
note.addEventListener("input", () => review.typeNote(note.value));
note.addEventListener("blur", ({ relatedTarget }) => {
  if (relatedTarget?.dataset.command !== "discard") review.commitNote();
  render();
});
note.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  note.blur();
});
// Safari doesn't focus a clicked button, so the note's blur event would have no `relatedTarget`.
const discardButton = getField(inspector, "discard");
discardButton?.addEventListener("mousedown", (event) => event.preventDefault());
discardButton?.addEventListener("blur", () => review.commitNote());

// Only the player's subtree is shown in full screen, and only it can take the focus.
document.addEventListener("fullscreenchange", () => {
  review.commitNote();
  if (document.fullscreenElement) player.element.append(inspector);
  else getElement("review").firstElementChild.after(inspector);
});
review.addEventListener("change", render);
document.addEventListener("visibilitychange", () => document.hidden || review.refresh());
addEventListener("online", () => review.retry());
addEventListener("beforeunload", (event) => review.drafts.length && event.preventDefault());

// Start at the URL's `t` parameter, or else at the first unreviewed scene.
const requestedS = Number.parseFloat(new URLSearchParams(location.search).get("t"));
const initialFrame = Number.isFinite(requestedS)
  ? timecode.toFrame(requestedS)
  : (review.unreviewed[0]?.first ?? 0);
player.seek(initialFrame);
review.select(review.findSceneAt(initialFrame)?.key ?? null, { seek: false });
if (getElement("second-pass") && !review.unreviewed.length) secondPass.load().catch(() => {});
