// Playback controls. Dispatches "move" whenever `frame`, the displayed frame index, changes.
import { clamp, frameCount, page, playback, timecode } from "./data.js";
import { Splice } from "./splice.js";
import { Stream } from "./stream.js";

const MAX_SPEED = 8;
const REPAINT_DELAY_MS = 200;
const MAX_REPAINTS = 5;
const WHOLE_MOVIE = new Splice([{ first: 0, end: frameCount }]);
const WHOLE_SOURCE = {
  ...WHOLE_MOVIE.createSource(playback, timecode.rate),
  getChunkUrl: (index) => playback.url.replace("{number}", index),
};

export class Player extends EventTarget {
  frame = 0;
  /** The playback rate: negative in reverse, 0 when paused. */
  speed = 0;
  #splice = WHOLE_MOVIE;
  #stopFrame = Infinity;
  #isRevealed = false;
  #cancelFrameCallback;
  #repaintsLeft = MAX_REPAINTS;

  /** `isSensitive(frame)` returns whether that frame is blurred until the user reveals it. */
  constructor(element, isSensitive) {
    super();
    this.element = element;
    this.isSensitive = isSensitive;
    this.video = element.querySelector("video");
    this.#openStream(WHOLE_SOURCE);
    this.#bindEvents();
    if (page.kind !== "sound") this.#checkPaintedFrames();
  }

  /** Play only `ranges` of frames, end to end, or the whole movie if `ranges` is null. */
  setRanges(ranges) {
    const splice = ranges ? new Splice(ranges) : WHOLE_MOVIE;
    if (JSON.stringify(splice) === JSON.stringify(this.#splice)) return;
    this.stop();
    this.stream.close();
    this.#splice = splice;
    this.#openStream(ranges ? splice.createSource(playback, timecode.rate) : WHOLE_SOURCE);
    this.seek(this.frame);
  }

  /** Seek to `frame`. When paused, this re-enables the blur of sensitive frames. */
  seek(frame) {
    this.#isRevealed = this.speed !== 0;
    this.#stopFrame = Infinity;
    this.#setPosition(frame);
  }

  step(count) {
    this.stop();
    this.#moveBy(count);
  }

  play(speed = 1) {
    if (speed > 0 && this.frame >= this.#splice.last) this.#setPosition(0);
    this.#isRevealed = true;
    this.#stopFrame = Infinity;
    this.#setSpeed(speed);
  }

  playRange(first, last) {
    this.#setPosition(first);
    this.play();
    this.#stopFrame = last;
  }

  stop() {
    if (!this.speed) return;
    this.#setSpeed(0);
    this.#setPosition(this.frame); // currentTime may be between two frames after a pause
  }

  shuttle(direction) {
    const isSameDirection = Math.sign(this.speed) === direction;
    this.play(isSameDirection ? clamp(2 * this.speed, -MAX_SPEED, MAX_SPEED) : direction);
  }

  reveal() {
    this.#isRevealed = true;
    this.render();
  }

  toggleMute() {
    this.video.muted = this.element.classList.toggle("muted");
  }

  toggleFullScreen() {
    if (document.fullscreenElement) document.exitFullscreen();
    else this.element.requestFullscreen();
  }

  render() {
    const field = this.#getElement("timecode");
    if (document.activeElement !== field) field.value = timecode.format(this.frame);
    this.element.classList.toggle("playing", this.speed !== 0);
    const speed = this.#getElement("speed");
    speed.hidden = this.speed === 0 || this.speed === 1;
    speed.textContent = `${this.speed}×`.replace("-", "−");
    // During a seek the previous frame is still displayed, so its blur stays on.
    const overlay = this.#getElement("blur-overlay");
    const needsBlur = this.isSensitive(this.frame) || (!overlay.hidden && this.video.seeking);
    const isBlurDisabled = document.getElementById("reveal-all")?.checked ?? true;
    overlay.hidden = isBlurDisabled || this.#isRevealed || !needsBlur;
  }

  #getElement(id) {
    return this.element.querySelector(`#${id}`);
  }

  #bindEvents() {
    const { video } = this;
    for (const type of ["loadstart", "seeking", "seeked", "waiting", "playing", "canplay"]) {
      video.addEventListener(type, () => {
        const requiredState = this.speed > 0 ? video.HAVE_FUTURE_DATA : video.HAVE_CURRENT_DATA;
        this.#getElement("waiting").hidden = !video.seeking && video.readyState >= requiredState;
        this.render();
      });
    }
    // The end of the stream and media keys pause or start the <video> without calling this class.
    video.addEventListener("pause", () => {
      if (this.speed <= 0 || !video.paused) return;
      if (video.ended) this.frame = this.#splice.last;
      this.stop();
    });
    video.addEventListener("timeupdate", () => {
      // requestVideoFrameCallback doesn't fire while the page is hidden.
      if (document.hidden && this.speed > 0) this.#handleFrame(this.#toFrame(video.currentTime));
    });
    video.addEventListener("play", () => !video.paused && this.speed <= 0 && this.play());

    const field = this.#getElement("timecode");
    field.addEventListener("focus", () => field.select());
    field.addEventListener("input", () => field.setCustomValidity(""));
    field.addEventListener("blur", () => this.render());
    field.addEventListener("keydown", ({ key }) => key === "Enter" && this.#seekToTimecode(field));
  }

  /** After a slow seek Chromium may show an earlier frame: seek again, up to MAX_REPAINTS times. */
  #checkPaintedFrames() {
    const { video } = this;
    let paintedFrame, timer;
    const recordFrame = (_, { mediaTime }) => {
      paintedFrame = this.#toFrame(mediaTime);
      video.requestVideoFrameCallback(recordFrame);
    };
    const repaintIfStale = () => {
      if (this.speed || video.seeking || paintedFrame === this.frame || this.#repaintsLeft-- <= 0)
        return;
      this.#seekVideo(this.frame);
    };
    video.requestVideoFrameCallback(recordFrame);
    for (const type of ["seeked", "loadeddata"]) {
      video.addEventListener(type, () => {
        clearTimeout(timer);
        timer = setTimeout(repaintIfStale, REPAINT_DELAY_MS);
      });
    }
  }

  #seekToTimecode(field) {
    const frame = timecode.parse(field.value);
    if (frame === null || frame >= frameCount) {
      field.setCustomValidity(
        `Give a timecode from ${timecode.format(0)} to ${timecode.format(frameCount - 1)}.`,
      );
      field.reportValidity();
    } else {
      this.seek(frame);
      field.blur();
    }
  }

  #setPosition(frame) {
    this.#repaintsLeft = MAX_REPAINTS;
    this.#seekVideo(frame);
    this.#setFrame(this.#splice.toSource(this.#splice.toOutput(frame)));
  }

  #moveBy(count) {
    this.#setPosition(this.#splice.toSource(this.#splice.toOutput(this.frame) + count));
  }

  /** Seek to the frame's midpoint, so that rounding can't select an adjacent frame. */
  #seekVideo(frame) {
    this.video.currentTime = timecode.toSeconds(this.#splice.toOutput(frame) + 0.5);
  }

  /** The movie's frame at a time of the <video>. */
  #toFrame(seconds) {
    return this.#splice.toSource(timecode.toFrame(seconds));
  }

  #openStream(source) {
    this.stream = new Stream(this.video, source, (message) => this.#showError(message));
  }

  #setFrame(frame) {
    this.frame = frame;
    this.render();
    this.dispatchEvent(new Event("move"));
  }

  #setSpeed(speed) {
    const { video } = this;
    this.speed = speed;
    this.stream.direction = Math.sign(speed);
    this.#cancelFrameCallback?.();
    this.#cancelFrameCallback = null;
    if (speed > 0) {
      video.playbackRate = speed;
      video.play().catch(() => {}); // rejects if pause() is called first
      this.#trackFrames();
    } else {
      video.pause();
      if (speed < 0) this.#rewind(performance.now());
    }
    this.stream.fill();
    this.render();
  }

  #trackFrames() {
    const { video } = this;
    const onFrame = (frame) => {
      this.#handleFrame(frame);
      if (this.speed) this.#trackFrames();
    };
    if (page.kind === "sound") {
      this.#onNextPaint(() => onFrame(this.#toFrame(video.currentTime)));
    } else {
      const id = video.requestVideoFrameCallback((_, { mediaTime }) =>
        onFrame(this.#toFrame(mediaTime)),
      );
      this.#cancelFrameCallback = () => video.cancelVideoFrameCallback(id);
    }
  }

  #handleFrame(frame) {
    if (!this.video.seeking) this.#setFrame(Math.min(frame, this.#stopFrame));
    if (this.frame >= this.#stopFrame) this.stop();
  }

  /** Browsers have no reverse playback, so seek back by the frames elapsed since `sinceMs`. */
  #rewind(sinceMs) {
    this.#onNextPaint((now) => {
      const elapsedFrames = Math.floor(
        (Math.min(now - sinceMs, 250) / 1000) * -this.speed * timecode.rate,
      );
      const shouldSeek = elapsedFrames > 0 && !this.video.seeking;
      if (shouldSeek) this.#moveBy(-elapsedFrames);
      if (this.frame === this.#splice.first) this.stop();
      else this.#rewind(shouldSeek ? now : sinceMs);
    });
  }

  #onNextPaint(callback) {
    const id = requestAnimationFrame(callback);
    this.#cancelFrameCallback = () => cancelAnimationFrame(id);
  }

  #showError(message) {
    const overlay = this.#getElement("fault");
    overlay.hidden = !message;
    overlay.querySelector("p").textContent = message;
  }
}
