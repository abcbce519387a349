// The movie data embedded in the page. Positions are 0-based frame indices.
import { Timecode } from "./timecode.js";

const data = JSON.parse(document.getElementById("film-data").textContent);
const { timeline } = data;
const NOT_ANALYSED = 65535;

export const page = document.getElementById("film").dataset;
export const { playback, sheet: initialSummary, states: stateLabels, threshold, username } = data;
export const frameCount = timeline.frames;
export const timecode = new Timecode(timeline);

const shotStarts = timeline.shots_s.map((seconds) => timecode.toFrame(seconds));
export const shots = {
  starts: shotStarts,
  findIndex: (frame) => findLastIndexAtMost(shotStarts, frame),
};

const toFrameSpans = (spans) =>
  spans.map((span) => span.map((seconds) => timecode.toFrame(seconds)));
export const gaps = {
  picture: toFrameSpans(timeline.not_analysed.picture),
  sound: toFrameSpans(timeline.not_analysed.sound),
};
export const stillsMs = timeline.stills_ms;
export const getStillUrl = (ms) => `${page.api}movies/${page.id}/stills/${ms}.jpg?size=small`;

export const cellsPerFrame = timeline.rate_hz / timecode.rate;
export const tracks = new Map(
  timeline.tracks.map(({ name, label, thousandths }) => {
    const bytes = Uint8Array.from(atob(thousandths), (byte) => byte.charCodeAt(0));
    const scores = Float32Array.from(new Uint16Array(bytes.buffer), (value) =>
      value === NOT_ANALYSED ? NaN : value / 1000,
    );
    return [name, { label, scores }];
  }),
);

/** A track's score at a frame. NaN means not analysed. */
export function getScore(name, frame) {
  const { scores } = tracks.get(name);
  return scores[Math.min(Math.floor(frame * cellsPerFrame), scores.length - 1)];
}

/** Whether any track reaches `threshold` within one cell of `frame`. */
export function isSensitive(frame) {
  const cell = Math.floor(frame * cellsPerFrame);
  const getNearbyScores = ({ scores }) => scores.subarray(Math.max(0, cell - 1), cell + 2);
  return [...tracks.values()].some((track) =>
    getNearbyScores(track).some((score) => score >= threshold),
  );
}

/** The index of the last element of the sorted `values` that is <= `value`, or -1. */
export function findLastIndexAtMost(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

export const clamp = (value, min, max) => Math.max(min, Math.min(value, max));
