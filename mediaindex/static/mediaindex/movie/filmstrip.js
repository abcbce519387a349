// The timeline's thumbnail row. Each tile shows a still from its own span, or else from its shot.
import {
  clamp,
  frameCount,
  findLastIndexAtMost,
  gaps,
  getStillUrl,
  shots,
  stillsMs,
  timecode,
} from "./data.js";

const stillFrames = stillsMs.map((ms) => timecode.toFrame(ms / 1000));
// Debounces image requests while the view is changing.
const LOAD_DELAY_MS = 90;

export class Filmstrip {
  #tiles = [];
  #timer;

  constructor(element, isSensitive) {
    this.element = element;
    this.isSensitive = isSensitive;
  }

  draw({ first, scale, width }) {
    const { dataset, clientHeight } = this.element;
    const tileWidth = Math.round(clientHeight * clamp(dataset.width / dataset.height, 0.75, 2.4));
    const tileFrames = tileWidth / scale;
    const unusedTiles = this.#tiles;
    this.#tiles = [];
    for (
      let slot = Math.floor(first / tileFrames);
      slot * tileFrames < first + width / scale;
      slot++
    ) {
      const stillIndex = findStillIndex(
        slot * tileFrames,
        Math.min((slot + 1) * tileFrames, frameCount),
      );
      if (stillIndex === undefined) continue;
      const reusedIndex = unusedTiles.findIndex((tile) => tile.stillIndex === stillIndex);
      const tile =
        reusedIndex < 0 ? this.#createTile(stillIndex) : unusedTiles.splice(reusedIndex, 1)[0];
      tile.container.classList.toggle("blurred", this.isSensitive(stillFrames[stillIndex]));
      Object.assign(tile.container.style, {
        left: `${slot * tileWidth - first * scale}px`,
        width: `${tileWidth}px`,
      });
      this.#tiles.push(tile);
    }
    for (const { container } of unusedTiles) container.remove();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#loadImages(), LOAD_DELAY_MS);
  }

  #createTile(stillIndex) {
    return { stillIndex, container: this.element.appendChild(document.createElement("div")) };
  }

  #loadImages() {
    for (const { container, stillIndex } of this.#tiles) {
      if (!container.firstChild)
        container.append(
          Object.assign(new Image(), { src: getStillUrl(stillsMs[stillIndex]), alt: "" }),
        );
    }
  }
}

function findStillIndex(start, end) {
  const middle = (start + end) / 2;
  const previousIndex = findLastIndexAtMost(stillFrames, middle);
  const isInGap = gaps.picture.some(([first, last]) => first <= middle && middle < last);
  const isEligible = (frame) =>
    (start <= frame && frame < end) ||
    (!isInGap && shots.findIndex(frame) === shots.findIndex(middle));
  const getDistance = (stillIndex) => Math.abs(stillFrames[stillIndex] - middle);
  return [previousIndex, previousIndex + 1]
    .filter((stillIndex) => stillIndex in stillFrames && isEligible(stillFrames[stillIndex]))
    .sort((a, b) => getDistance(a) - getDistance(b))[0];
}
