// Buffers the chunks around a <video>'s position through Media Source Extensions.
import { sendRequest } from "../request.js";

// Prefetch less while paused, since the server transcodes each chunk on demand.
const [PREFETCH_PAUSED_S, PREFETCH_PLAYING_S, RETAINED_S] = [4, 16, 30];
const HTTP_UNAVAILABLE = 503;
// iPhones have only ManagedMediaSource, which requires `disableRemotePlayback` on the <video>.
const MediaSourceClass = window.MediaSource ?? window.ManagedMediaSource;

const waitForEvent = (target, type) =>
  new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

export const fetchChunk = async (url) => (await sendRequest(url)).arrayBuffer();

export class Stream {
  /** 1 or -1 while playing forwards or backwards, else 0. */
  direction = 0;
  #pendingChunks = new Set();
  #chunkErrors = new Map();
  #updates;
  #closing = new AbortController();

  /**
   * `onError` is called with the error message for the current position, or null.
   * `source` has `mediaType`, `rate`, `frameCount`, `chunkFrames`, `getChunkUrl(index)` and,
   * optionally, its own `fetchChunk(url, signal)`.
   */
  constructor(video, source, onError) {
    Object.assign(this, { video, onError, fetchChunk, ...source });
    this.chunkS = source.chunkFrames / source.rate;
    this.durationS = source.frameCount / source.rate;
    this.lastChunk = Math.ceil(source.frameCount / source.chunkFrames) - 1;
    // Some Safari versions accept FLAC only under its four-character code, "fLaC".
    this.mediaType = [source.mediaType, source.mediaType.replace("flac", "fLaC")].find((type) =>
      MediaSourceClass?.isTypeSupported(type),
    );
    if (!this.mediaType) {
      onError("This browser can’t play H.264 and FLAC through Media Source Extensions.");
      return;
    }
    const options = { signal: this.#closing.signal };
    for (const type of ["seeking", "timeupdate", "waiting"])
      video.addEventListener(type, () => this.fill(), options);
    const showError = () => onError("The browser could not decode this part of the film.");
    video.addEventListener("error", showError, options);
    this.#open();
  }

  /** Stop loading, and release the <video>. */
  close() {
    this.#closing.abort();
    this.buffer = null;
    this.video.removeAttribute("src");
    this.video.load();
  }

  retry() {
    this.#chunkErrors.clear();
    if (this.video.error) this.#open();
    else this.fill();
  }

  /** Whether chunk `index` is fully buffered. The browser may evict any part of it. */
  isBuffered(index) {
    const { buffered } = this.buffer;
    const toleranceS = 0.25 / this.rate;
    const start = index * this.chunkS + toleranceS;
    const end = Math.min((index + 1) * this.chunkS, this.durationS) - toleranceS;
    return Array.from({ length: buffered.length }).some(
      (_, range) => buffered.start(range) <= start && end <= buffered.end(range),
    );
  }

  fill() {
    if (!this.buffer || this.video.error) return;
    const current = this.#getCurrentChunk();
    const next = this.#listRequiredChunks(current).find((index) => !this.isBuffered(index));
    // Playback stalls just before a failed chunk, so the adjacent chunk's error counts too.
    const isBlocked = next === current || (this.direction && Math.abs(next - current) === 1);
    this.onError((isBlocked && this.#chunkErrors.get(next)) || null);
    if (next === undefined || this.#chunkErrors.has(next) || this.#pendingChunks.has(next)) return;
    // Fetch sequentially, to save the server a seek. Only the current chunk may go in parallel.
    if (this.#pendingChunks.size < (next === current ? 2 : 1)) this.#loadChunk(next);
  }

  #open() {
    const position = this.video.currentTime;
    const url = URL.createObjectURL((this.source = new MediaSourceClass()));
    this.buffer = null;
    this.video.src = url;
    this.video.currentTime = position;
    this.#updates = waitForEvent(this.source, "sourceopen").then(() => {
      URL.revokeObjectURL(url);
      if (this.#closing.signal.aborted) return;
      this.source.duration = this.durationS;
      this.buffer = this.source.addSourceBuffer(this.mediaType);
      // A managed buffer is evicted at any time, even while the video is paused.
      this.buffer.addEventListener("bufferedchange", () => this.fill());
      this.fill();
    });
  }

  #getCurrentChunk() {
    return Math.min(Math.floor(this.video.currentTime / this.chunkS), this.lastChunk);
  }

  #listRequiredChunks(current) {
    const direction = this.direction || 1;
    const prefetchS = this.direction ? PREFETCH_PLAYING_S : PREFETCH_PAUSED_S;
    const length = Math.ceil(prefetchS / this.chunkS) + 1;
    const indices = [
      ...Array.from({ length }, (_, step) => current + direction * step),
      current - direction,
    ];
    return indices.filter((index) => index >= 0 && index <= this.lastChunk);
  }

  async #loadChunk(index) {
    this.#pendingChunks.add(index);
    try {
      const bytes = await this.fetchChunk(this.getChunkUrl(index), this.#closing.signal);
      const appended = this.#updates.then(() => this.#appendChunk(bytes));
      this.#updates = appended.catch(() => {});
      await appended;
      if (!this.isBuffered(index))
        throw new Error("The browser could not take this part of the film.");
    } catch (error) {
      if (error.status === HTTP_UNAVAILABLE)
        await new Promise((resolve) => setTimeout(resolve, 500));
      else this.#chunkErrors.set(index, error.message);
    }
    this.#pendingChunks.delete(index);
    this.fill();
  }

  async #appendChunk(bytes) {
    const { buffer, source, chunkS } = this;
    const [current, retainedCount] = [this.#getCurrentChunk(), Math.ceil(RETAINED_S / chunkS)];
    for (const [start, end] of [
      [0, (current - retainedCount) * chunkS],
      [(current + retainedCount) * chunkS, this.durationS],
    ]) {
      if (start >= end || !buffer.buffered.length) continue;
      buffer.remove(start, end);
      await waitForEvent(buffer, "updateend");
    }
    buffer.appendBuffer(bytes);
    await waitForEvent(buffer, "updateend");
    // The browser withholds the last frames until endOfStream() is called.
    if (this.isBuffered(this.lastChunk) && source.readyState === "open") source.endOfStream();
  }
}
