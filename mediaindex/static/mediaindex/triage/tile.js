// One scene of the grid, which plays in a loop.
import { Splice } from "../movie/splice.js";
import { Stream } from "../movie/stream.js";
import { fetchVisibleChunk } from "./loader.js";

// With the speed "fit", a long scene plays faster, so that it doesn't hold up the whole grid.
const [FIT_DURATION_S, MAX_FIT_SPEED] = [12, 4];
const { api, films } = document.getElementById("triage").dataset;
const conceptLabels = JSON.parse(document.getElementById("concept-labels").textContent);

export function createSource({ frames: [first, end], playback, rate }) {
  const options = { chunkFrames: playback.max_excerpt_frames, size: "small" };
  return new Splice([{ first, end }]).createSource(playback, rate, options);
}

export class Tile {
  /** Whether the scene has played to its end. */
  isSeen = false;
  isDecided = false;

  /** `onChange` is called when `isSeen` becomes true, or the tile is selected or deselected. */
  constructor(scene, onChange) {
    this.scene = scene;
    this.element = document.getElementById("tile").content.firstElementChild.cloneNode(true);
    this.video = this.element.querySelector("video");
    this.checkbox = this.element.querySelector("input");
    this.checkbox.addEventListener("change", onChange);
    this.#renderFacts();

    const source = { ...createSource(scene), fetchChunk: fetchVisibleChunk };
    this.stream = new Stream(this.video, source, (message) => this.#setText("error", message));
    this.stream.direction = 1;
    this.video.muted = true;
    const markSeen = () => {
      if (this.isSeen) return;
      this.isSeen = true;
      this.element.classList.add("seen");
      onChange();
    };
    this.video.addEventListener("timeupdate", () => {
      this.element.querySelector("progress").value = this.video.currentTime / this.stream.durationS;
    });
    this.video.addEventListener("ended", () => {
      markSeen();
      if (!this.isDecided) this.setPlaying(true);
    });
  }

  get isSelected() {
    return this.checkbox.checked;
  }

  set isSelected(value) {
    this.checkbox.checked = value && !this.isDecided;
  }

  setSpeed(setting) {
    const { durationS } = this.stream;
    const fitting = Math.min(Math.ceil((2 * durationS) / FIT_DURATION_S) / 2, MAX_FIT_SPEED);
    const speed = setting === "fit" ? Math.max(1, fitting) : Number(setting);
    this.video.defaultPlaybackRate = this.video.playbackRate = speed;
    this.#setText("length", `${durationS.toFixed(1)} s${speed > 1 ? ` at ${speed}×` : ""}`);
  }

  setPlaying(isPlaying) {
    if (isPlaying && !this.isDecided) this.video.play().catch(() => {}); // rejects if paused first
    else this.video.pause();
  }

  showVerdict(verdict, label) {
    this.isDecided = this.checkbox.disabled = true;
    this.isSelected = false;
    this.video.pause();
    this.element.classList.add("decided");
    this.#setText("verdict", label).className = `badge ${verdict}`;
  }

  #setText(name, text) {
    const field = this.element.querySelector(`[data-field="${name}"]`);
    return Object.assign(field, { textContent: text ?? "", hidden: !text });
  }

  #renderFacts() {
    const { movie, title, kind, timecode_in, start_s, still_ms, violence } = this.scene;
    this.#setText("title", title).href = `${films}${movie}/?t=${start_s}`;
    const concepts = this.scene.suggested_concepts.map((name) => conceptLabels[name] ?? name);
    const suggestion = concepts.length && `model suggests ${concepts.join(", ").toLowerCase()}`;
    this.#setText("about", [timecode_in, suggestion].filter(Boolean).join(" · "));
    this.#setText("score", violence?.toFixed(2));
    this.#setText("sound-only", kind === "sound" ? "Sound only" : "");
    this.checkbox.ariaLabel = `Select ${title} at ${timecode_in}`;
    if (still_ms !== null) this.video.poster = `${api}movies/${movie}/stills/${still_ms}.jpg?size=small`;
  }
}
