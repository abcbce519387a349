// The zoomable timeline: viewport, drawing and pointer input.
import { drawRuler, drawShots, drawTrack } from "./drawing.js";
import {
  clamp,
  frameCount,
  gaps,
  getScore,
  shots,
  stateLabels,
  threshold,
  timecode,
} from "./data.js";
import { Filmstrip } from "./filmstrip.js";

const MAX_PIXELS_PER_FRAME = 12;
const MAX_WIDTH_PX = 16e6; // below every browser's maximum element width

export class Timeline {
  #zoom = 1;
  #isDrawScheduled = false;
  #marks = [];

  constructor(element, player, review) {
    Object.assign(this, { element, player, review });
    this.scroller = element.querySelector(".scroller");
    this.rows = element.querySelector(".rows");
    const filmstripRow = this.#getRow("filmstrip");
    this.filmstrip = filmstripRow && new Filmstrip(filmstripRow, player.isSensitive);

    const redraw = () => this.#scheduleDraw();
    this.scroller.addEventListener("scroll", redraw);
    review.addEventListener("change", redraw);
    player.addEventListener("move", () => this.#followPlayhead());
    new ResizeObserver(redraw).observe(this.rows);
    new MutationObserver(redraw).observe(document.documentElement, {
      attributeFilter: ["data-theme"],
    });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
    document.fonts.ready.then(redraw);
    this.#bindPointerEvents();
  }

  get view() {
    const width = this.rows.clientWidth;
    const scale = (width * this.#zoom) / frameCount;
    return { first: this.scroller.scrollLeft / scale, scale, width };
  }

  /** Zoom by `factor`, keeping `anchorFrame` at the same x position. */
  zoom(factor, anchorFrame = this.player.frame + 0.5) {
    const { first, scale, width } = this.view;
    const x = clamp((anchorFrame - first) * scale, 0, width);
    this.#zoom = clamp(
      this.#zoom * factor,
      1,
      Math.min(MAX_PIXELS_PER_FRAME * frameCount, MAX_WIDTH_PX) / width,
    );
    this.scroller.firstElementChild.style.width = `${this.#zoom * 100}%`;
    this.scroller.scrollLeft = anchorFrame * this.view.scale - x;
    this.#scheduleDraw();
  }

  /** `marks` has the `name` and the marked `lines` of each word list. */
  setMarks(marks) {
    this.#marks = marks;
    this.#scheduleDraw();
  }

  #getRow(name) {
    return this.rows.querySelector(`.row-${name}`);
  }

  #bindPointerEvents() {
    const { rows, player } = this;
    const pointer = rows.querySelector(".pointer");
    const getX = (event) => event.clientX - rows.getBoundingClientRect().left;
    const getFrame = (event) =>
      clamp(Math.floor(this.view.first + getX(event) / this.view.scale), 0, frameCount - 1);
    const seekToPointer = (event) => {
      if (event.target.dataset.scene)
        this.review.select(event.target.dataset.scene, { seek: false });
      player.seek(getFrame(event));
    };
    rows.addEventListener("pointerdown", (event) => {
      if (event.pointerType === "touch" || event.button) return; // a touch drag scrolls
      seekToPointer(event);
      rows.setPointerCapture(event.pointerId);
    });
    rows.addEventListener(
      "pointerup",
      (event) => event.pointerType === "touch" && seekToPointer(event),
    );
    rows.addEventListener("pointermove", (event) => {
      const frame = getFrame(event);
      if (event.pointerType === "touch") return;
      if (rows.hasPointerCapture(event.pointerId) && frame !== player.frame) player.seek(frame);
      pointer.hidden = false;
      pointer.style.left = `${getX(event)}px`;
      this.#showScores(frame);
    });
    rows.addEventListener("pointerleave", () => {
      pointer.hidden = true;
      this.#showScores(player.frame);
    });
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a trackpad's pinch comes with ctrlKey
      event.preventDefault();
      this.zoom(Math.exp(clamp(-event.deltaY / 100, -0.4, 0.4)), getFrame(event));
    };
    rows.addEventListener("wheel", onWheel, { passive: false });
  }

  #followPlayhead() {
    const { first, scale, width } = this.view;
    const { frame, speed } = this.player;
    const x = (frame - first) * scale;
    // Scroll before the playhead reaches the edge, unless the pointer is over the rows.
    const edge = this.rows.matches(":hover") ? width : 0.92 * width;
    if (x < -scale || x > edge)
      this.scroller.scrollLeft = frame * scale - width * (speed < 0 ? 0.85 : 0.15);
    this.#positionPlayhead();
    this.#showScores(frame);
    this.rows.setAttribute("aria-valuenow", frame);
    if (!speed) this.rows.setAttribute("aria-valuetext", timecode.format(frame));
  }

  #positionPlayhead() {
    const { first, scale } = this.view;
    this.rows.querySelector(".playhead").style.translate =
      `${(this.player.frame + 0.5 - first) * scale}px`;
  }

  #showScores(frame) {
    const shot = this.#getRow("shots")
      ? ` · Shot ${shots.findIndex(frame) + 1} of ${shots.starts.length}`
      : "";
    this.element.querySelector("#under-pointer").textContent = timecode.format(frame) + shot;
    for (const label of this.element.querySelectorAll("[data-reading]")) {
      const score = getScore(label.dataset.reading, frame);
      label.lastElementChild.textContent = Number.isNaN(score) ? "n/a" : score.toFixed(3);
      label.classList.toggle("high", score >= threshold);
    }
  }

  #scheduleDraw() {
    if (this.#isDrawScheduled) return;
    this.#isDrawScheduled = true;
    requestAnimationFrame(() => {
      this.#isDrawScheduled = false;
      this.#draw(this.view);
    });
  }

  #draw(view) {
    drawRuler(this.#getRow("ruler"), view);
    if (this.filmstrip) {
      this.filmstrip.draw(view);
      drawShots(this.#getRow("shots"), view);
    }
    for (const canvas of this.rows.querySelectorAll("[data-track]")) drawTrack(canvas, view);

    const sceneBars = this.review.scenes.map(({ key, state, first, end }) => {
      const bar = createBar(stateLabels[state], first, end, view);
      bar.className = state;
      bar.dataset.scene = key;
      return bar;
    });
    this.#getRow("scenes").replaceChildren(...sceneBars);
    for (const row of this.rows.querySelectorAll("[data-sense]")) {
      row.replaceChildren(
        ...gaps[row.dataset.sense].map(([first, end]) =>
          createBar("Not analysed", first, end, view),
        ),
      );
    }
    for (const { name, lines } of this.#marks) {
      const bars = lines.map(({ text, start_s, end_s }) =>
        createBar(text, timecode.toFrame(start_s), timecode.toFrame(end_s), view),
      );
      this.rows.querySelector(`[data-word-list="${name}"]`)?.replaceChildren(...bars);
    }
    const { selected } = this.review;
    const selection = this.rows.querySelector(".selection");
    if (selected) positionElement(selection, selected.first, selected.end, view);
    else selection.hidden = true;
    this.#positionPlayhead();
  }
}

function createBar(text, first, end, view) {
  const bar = Object.assign(document.createElement("div"), { title: text });
  bar.append(Object.assign(document.createElement("span"), { textContent: text, inert: true }));
  positionElement(bar, first, end, view);
  return bar;
}

/** Clips to the view, so that a long bar's label stays visible. */
function positionElement(element, first, end, view) {
  const [left, right] = [first, end].map((frame) =>
    clamp((frame - view.first) * view.scale, -2, view.width + 2),
  );
  Object.assign(element.style, { left: `${left}px`, width: `${right - left}px` });
  element.hidden = right < 0 || left > view.width;
}
