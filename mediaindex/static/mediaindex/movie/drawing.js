// Draws the timeline's canvases. A `view` has its `first` frame and a `scale` in pixels per frame.
import { cellsPerFrame, frameCount, shots, threshold, timecode, tracks } from "./data.js";

const TICK_STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];
const MIN_TICK_SPACING_PX = 100;

function prepareCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const style = getComputedStyle(canvas);
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `${style.fontSize} ${style.fontFamily}`;
  return {
    context,
    width,
    height,
    primaryColor: style.color,
    secondaryColor: style.borderTopColor,
  };
}

export function drawRuler(canvas, { first, scale }) {
  const { context, width, height, primaryColor, secondaryColor } = prepareCanvas(canvas);
  const steps = [1, 5, ...TICK_STEPS_S.map((seconds) => seconds * timecode.nominalRate)];
  const step = steps.find((each) => each * scale >= MIN_TICK_SPACING_PX) ?? steps.at(-1);
  // Step by label number: round drop-frame timecodes are not evenly spaced in frames.
  for (let tick = Math.floor(timecode.toLabelNumber(first) / step) * step; ; tick += step) {
    const frame = timecode.fromLabelNumber(tick);
    const x = Math.round((frame - first) * scale);
    if (x > width) break;
    if (frame < 0) continue;
    context.fillStyle = secondaryColor;
    context.fillRect(x, 4, 1, height);
    context.fillStyle = primaryColor;
    const label = timecode.format(frame);
    if (x + 5 + context.measureText(label).width < width)
      context.fillText(label, x + 5, height - 6);
  }
}

export function drawShots(canvas, { first, scale }) {
  const { context, width, height, secondaryColor } = prepareCanvas(canvas);
  context.fillStyle = secondaryColor;
  for (let shot = Math.max(0, shots.findIndex(first)); shot < shots.starts.length; shot++) {
    const [left, right] = [shots.starts[shot], shots.starts[shot + 1] ?? frameCount].map(
      (frame) => (frame - first) * scale,
    );
    if (left > width) break;
    context.globalAlpha = shot % 2 ? 0.55 : 1;
    context.fillRect(left, 2, right - left - (right - left > 4 ? 1 : 0), height - 4);
  }
}

export function drawTrack(canvas, { first, scale }) {
  const { context, width, height, primaryColor, secondaryColor } = prepareCanvas(canvas);
  const { scores } = tracks.get(canvas.dataset.track);
  const toCell = (x) => (first + x / scale) * cellsPerFrame;
  for (let x = 0; x < width; x++) {
    const score = sampleScore(scores, toCell(x), toCell(x + 1));
    context.fillStyle = score >= threshold ? primaryColor : secondaryColor;
    if (Number.isNaN(score)) {
      for (let y = -(x % 7); y < height; y += 7) context.fillRect(x, y, 1, 1); // hatched
    } else {
      context.fillRect(x, height, 1, -Math.max(0.5, score * height));
    }
  }
  if (height > 30) {
    context.fillStyle = secondaryColor;
    for (let x = 0; x < width; x += 8)
      context.fillRect(x, Math.round(height * (1 - threshold)), 4, 1);
  }
}

/** The score for cells `from` to `to`: their maximum when zoomed out, else interpolated. */
function sampleScore(scores, from, to) {
  const cell = Math.min(Math.floor(from), scores.length - 1);
  if (to - from >= 0.5) {
    const analysed = scores
      .subarray(cell, Math.max(cell + 1, Math.ceil(to)))
      .filter((score) => score >= 0);
    return analysed.length ? Math.max(...analysed) : NaN;
  }
  const offset = from - cell - 0.5;
  const neighbour = scores[cell + Math.sign(offset)];
  return scores[cell] + (neighbour >= 0 ? (neighbour - scores[cell]) * Math.abs(offset) : 0);
}
