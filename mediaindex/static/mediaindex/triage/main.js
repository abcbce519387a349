// The triage page: a grid of looping scenes, of which a selection is decided with one key.
import { bindCommands, CommandError } from "../movie/keys.js";
import { callApi } from "../operating/calls.js";
import { showToast } from "../toast.js";
import { prefetchChunk } from "./loader.js";
import { createSource, Tile } from "./tile.js";

const PAGE_SIZE = 12;
const MAX_PREFETCHED_CHUNKS = 4; // of each scene of the next page
const VERDICT_LABELS = {
  confirmed: "Violent",
  acceptable: "Violent but acceptable",
  rejected: "Not violent",
};
const root = document.getElementById("triage");
const [grid, speedSelect] = ["grid", "speed"].map((id) => document.getElementById(id));
const { api, search } = root.dataset;
const FIRST_URL = `${api}triage/?${search}&limit=${PAGE_SIZE}`;

let tiles = [];
let page = { url: FIRST_URL, next: null, total: 0, exact: true };
let prefetching = new AbortController();
let isPlaying = false;
let isBusy = false;
/** The batches that can be undone, latest last: `{ url, sceneIds, changes }`. */
const batches = [];

const formatCount = (count) => `${count.toLocaleString("en")} scene${count === 1 ? "" : "s"}`;
const listSelected = () => tiles.filter(({ isSelected }) => isSelected);
const findFocused = () => tiles.find(({ element }) => element.contains(document.activeElement));

async function loadPage(url, selectedIds = []) {
  const { results, ...rest } = await callApi("GET", url);
  if (!results.length && url !== FIRST_URL) return loadPage(FIRST_URL);
  prefetching.abort();
  for (const { stream } of tiles) stream.close();
  page = { url, ...rest };
  tiles = results.map((scene) => new Tile(scene, render));
  grid.replaceChildren(...tiles.map(({ element }) => element));
  for (const tile of tiles) tile.isSelected = selectedIds.includes(tile.scene.id);
  applyPlayback();
  prefetching = new AbortController();
  if (page.next) prefetchPage(page.next, prefetching.signal).catch(() => {});
}

async function prefetchPage(url, signal) {
  for (const scene of (await callApi("GET", url)).results) {
    const { frameCount, chunkFrames, getChunkUrl } = createSource(scene);
    const chunkCount = Math.min(Math.ceil(frameCount / chunkFrames), MAX_PREFETCHED_CHUNKS);
    for (let index = 0; index < chunkCount; index++) prefetchChunk(getChunkUrl(index), signal);
  }
}

function applyPlayback() {
  for (const tile of tiles) {
    tile.setSpeed(speedSelect.value);
    tile.setPlaying(isPlaying);
  }
  render();
}

/** Only one tile is heard: the one under the pointer, or else the one with the focus. */
function updateSound() {
  const audible = tiles.find(({ element }) => element.matches(":hover")) ?? findFocused();
  for (const tile of tiles) tile.video.muted = tile !== audible;
}

function render() {
  const { length } = listSelected();
  root.classList.toggle("playing", isPlaying);
  document.getElementById("remaining").textContent =
    `${page.exact ? "" : "About "}${formatCount(page.total)} to review`;
  document.getElementById("selection").textContent = `${length} selected`;
  document.getElementById("finished").hidden = tiles.length > 0;
  document.getElementById("start").hidden = isPlaying || !tiles.length;
  for (const button of root.querySelectorAll("[data-command=verdict]")) button.disabled = !length;
  for (const button of root.querySelectorAll("[data-command=undo]")) button.disabled = !batches.length;
}

async function decideSelection(value) {
  const [verdict, severity = ""] = value.split(" ");
  const selected = listSelected();
  if (!selected.length) throw new CommandError("Select one or more scenes first.");
  const scenes = selected.map(({ scene: { id, revision } }) => ({ id, revision }));
  const sceneIds = scenes.map(({ id }) => id);
  try {
    const { changes } = await callApi("POST", `${api}triage/decide/`, { scenes, verdict, severity });
    batches.push({ url: page.url, sceneIds, changes });
  } catch (error) {
    if (error.status === 409) await loadPage(page.url); // the scenes may have new ends
    throw error;
  }
  const label = `${VERDICT_LABELS[verdict]}${severity && `, ${severity}`}`;
  for (const tile of selected) tile.showVerdict(verdict, label);
  page.total = Math.max(0, page.total - selected.length);
  showToast(`${label}: ${formatCount(selected.length)}. U undoes it.`);
  if (tiles.every(({ isDecided }) => isDecided)) await loadPage(page.next ?? FIRST_URL);
}

async function undoBatch() {
  const batch = batches.at(-1);
  if (!batch) throw new CommandError("You have nothing to undo here.");
  await callApi("POST", `${api}triage/undo/`, { changes: batch.changes }).catch((error) => {
    if (error.status === 409) batches.pop(); // it was superseded, and must not block earlier ones
    throw error;
  });
  batches.pop();
  await loadPage(batch.url, batch.sceneIds);
  showToast(`Undid the verdict on ${formatCount(batch.sceneIds.length)}.`);
}

/** A scene that hasn't played to its end is selected only by choosing it. */
function selectSeen() {
  const undecided = tiles.filter(({ isDecided }) => !isDecided);
  for (const tile of undecided) tile.isSelected ||= tile.isSeen;
  const skippedCount = undecided.length - listSelected().length;
  if (skippedCount) showToast(`Left out ${formatCount(skippedCount)} not yet played to the end.`);
  render();
}

function moveFocus(columns, rows) {
  const columnCount = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const step = columns + rows * columnCount;
  let index = findFocused() ? tiles.indexOf(findFocused()) + step : 0;
  while (tiles[index]?.isDecided) index += findFocused() ? step : 1;
  tiles[index]?.checkbox.focus();
}

/** Wrap a command that calls the server, so that a repeated key can't act on what comes next. */
const runExclusively = (command) => async (value) => {
  if (isBusy) return;
  isBusy = root.ariaBusy = true;
  try {
    await command(value);
  } finally {
    isBusy = root.ariaBusy = false;
    render();
  }
};

const commands = {
  "play-pause": () => {
    isPlaying = !isPlaying;
    applyPlayback();
  },
  "select-seen": selectSeen,
  "select-none": () => {
    for (const tile of tiles) tile.isSelected = false;
    render();
  },
  left: () => moveFocus(-1, 0),
  right: () => moveFocus(1, 0),
  up: () => moveFocus(0, -1),
  down: () => moveFocus(0, 1),
  open: () => findFocused()?.element.querySelector("a").click(),
  verdict: runExclusively(decideSelection),
  undo: runExclusively(undoBatch),
  skip: runExclusively(() => loadPage(page.next ?? FIRST_URL)),
  help: () => document.getElementById("help").showModal(),
};

bindCommands(commands);
speedSelect.addEventListener("change", () => {
  applyPlayback();
  speedSelect.blur();
});
for (const type of ["pointerover", "pointerleave", "focusin", "focusout"])
  grid.addEventListener(type, updateSound);
loadPage(FIRST_URL).catch(({ message }) =>
  Object.assign(document.getElementById("load-error"), { textContent: message, hidden: false }),
);
