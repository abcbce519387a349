// The dialog that orders a clip of a range of the movie.
import { createClipProgress } from "../clip-progress.js";
import { postJson } from "./api.js";
import { frameCount, page, timecode } from "./data.js";
import { getElement } from "./format.js";

const DEFAULT_LENGTH_S = 10;
const dialog = getElement("clip");
const form = dialog.querySelector("form");
const [output, alert] = ["output", "[role=alert]"].map((selector) => form.querySelector(selector));
const { start, end, timecode: burnsTimecode } = form.elements;

/** Open it for `range`, which has `first` and optionally an exclusive `end`. */
export function openClipDialog({ first, end: endFrame }) {
  endFrame ??= Math.min(first + DEFAULT_LENGTH_S * timecode.nominalRate, frameCount);
  if (start) [start.value, end.value] = [timecode.format(first), timecode.format(endFrame)];
  output.replaceChildren();
  alert.hidden = true;
  dialog.showModal();
}

/** Without timecode fields, the dialog is for the saved cut version. */
function readSource() {
  if (!start) return { cut: Number(page.id) };
  const frames = [start, end].map(({ value }) => timecode.parse(value));
  if (frames.includes(null)) throw new Error(`Give timecodes like ${timecode.format(0)}.`);
  const [start_s, end_s] = frames.map((frame) => timecode.toSeconds(frame));
  return { movie: Number(page.id), start_s, end_s };
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  alert.hidden = event.submitter.disabled = true;
  try {
    const clip = await postJson("clips/", { ...readSource(), timecode: burnsTimecode.checked });
    output.replaceChildren(createClipProgress(clip, `${page.api}clips/`));
  } catch (error) {
    Object.assign(alert, { textContent: error.message, hidden: false });
  }
  event.submitter.disabled = false;
});
form.querySelector("[data-close]").addEventListener("click", () => dialog.close());
