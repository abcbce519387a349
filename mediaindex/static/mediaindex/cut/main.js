// The cut page: connects the player, the timeline and the editor, and defines the commands.
import { openClipDialog } from "../movie/clip.js";
import { frameCount, initialSummary, isSensitive, page, shots, timecode } from "../movie/data.js";
import { getElement } from "../movie/format.js";
import { bindCommands, CommandError } from "../movie/keys.js";
import { Player } from "../movie/player.js";
import { Timeline } from "../movie/timeline.js";
import { createTransportCommands } from "../movie/transport.js";
import { showToast } from "../toast.js";
import { CutEditor } from "./editor.js";
import { renderPanel } from "./panel.js";

const JOIN_CONTEXT_S = 3;
const NEW_REMOVAL_S = 5;

const editor = new CutEditor(JSON.parse(getElement("cut-data").textContent));
const scenes = initialSummary.scenes
  .filter(({ state }) => state !== "rejected")
  .map(({ id, state, severity, start_s, end_s }) => {
    const [first, end] = [start_s, end_s].map((seconds) => timecode.toFrame(seconds));
    return { key: `scene-${id}`, state, severity, first, end };
  });
const findRange = (ranges, frame) => ranges.find(({ first, end }) => first <= frame && frame < end);
const player = new Player(
  getElement("player"),
  (frame) => Boolean(findRange(scenes, frame)) || isSensitive(frame),
);
// The timeline draws the removals over the scenes, and selects them as it does a review's scenes.
const timeline = new Timeline(getElement("timeline"), player, {
  addEventListener: (...parameters) => editor.addEventListener(...parameters),
  select: (key) => editor.select(editor.draft.removals[key]),
  get selected() {
    return editor.selected;
  },
  get scenes() {
    const toBar = (removal, index) => ({ ...removal, key: String(index), state: "removed" });
    return [...scenes, ...editor.draft.removals.map(toBar)];
  },
});
let isPreviewing = false;

function showVersion(isCut) {
  isPreviewing = isCut && editor.kept.length > 0;
  player.setRanges(isPreviewing ? editor.kept : null);
  renderPanel(editor, scenes, isPreviewing);
}

/** Return the shot change nearest to `frame` if snapping is on and it is close, else `frame`. */
function snapFrame(frame) {
  const { checked, dataset } = getElement("snap");
  const index = shots.findIndex(frame);
  const [nearest] = [shots.starts[index] ?? 0, shots.starts[index + 1] ?? frameCount].toSorted(
    (a, b) => Math.abs(a - frame) - Math.abs(b - frame),
  );
  const isClose = Math.abs(nearest - frame) <= dataset.distance * timecode.rate;
  return checked && isClose && page.kind === "video" ? nearest : frame;
}

function moveEnd(changes) {
  const removal = editor.requireSelected();
  editor.replaceRemoval(removal, { ...removal, ...changes });
}

function selectRemoval(removal) {
  if (!removal) return;
  editor.select(removal);
  player.stop();
  player.seek(removal.first);
}

/** Show the whole film first, since the cut lacks the selected frames. */
const withRemoval = (action) => () => {
  const removal = editor.requireSelected();
  showVersion(false);
  action(removal);
};

const commands = {
  ...createTransportCommands(player, timeline, withRemoval),
  "previous-scene": () =>
    selectRemoval(
      editor.draft.removals.findLast((each) => each.end <= player.frame && each !== editor.selected),
    ),
  "next-scene": () =>
    selectRemoval(
      editor.draft.removals.find((each) => each.first >= player.frame && each !== editor.selected),
    ),
  select: (index) => selectRemoval(editor.draft.removals[index]),
  show: (version) => showVersion(version === "cut"),
  "toggle-preview": () => showVersion(!isPreviewing),
  "play-join": () => {
    const { first, end } = editor.requireSelected();
    const context = JOIN_CONTEXT_S * timecode.nominalRate;
    showVersion(true);
    player.playRange(first - context, end + context);
  },
  "set-in": () => moveEnd({ first: snapFrame(player.frame) }),
  "set-out": () => moveEnd({ end: snapFrame(player.frame + 1) }),
  "new-removal": () => {
    const first = snapFrame(player.frame);
    const nextShot = shots.starts[shots.findIndex(Math.max(first, player.frame)) + 1];
    const end = Math.min(nextShot ?? frameCount, first + NEW_REMOVAL_S * timecode.nominalRate);
    editor.replaceRemoval(null, findRange(scenes, player.frame) ?? { first, end });
  },
  keep: () => editor.replaceRemoval(editor.requireSelected(), null),
  undo: () => editor.undo(),
  revert: () => editor.revert(),
  save: async () => {
    await editor.save().catch((error) => {
      if (error.status !== 409) throw error;
      const choice = "Save again to replace it, or press Revert to see it; Undo brings yours back.";
      throw new CommandError(`${error.message} ${choice}`);
    });
    showToast("The cut version was saved.");
  },
  discard: async () => {
    await editor.discard();
    showToast("The saved cut was discarded. Undo brings it back, to save again.");
  },
  propose: async () => {
    if (!getElement("handle").reportValidity()) return;
    await editor.propose(getElement("handle").value, getElement("snap").checked);
    selectRemoval(editor.selected);
  },
  clip: () => openClipDialog({ first: 0 }),
};

bindCommands(commands);
getElement("target").addEventListener("change", ({ target }) => {
  editor.setRating(target.value);
  target.blur();
});
editor.addEventListener("change", () => showVersion(isPreviewing));
addEventListener("beforeunload", (event) => editor.isChanged && event.preventDefault());
player.seek(0);
showVersion(false);
