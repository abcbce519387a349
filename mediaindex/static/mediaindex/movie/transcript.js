// The transcript panel and the captions. Both follow the player.
import { showToast } from "../toast.js";
import { getJson } from "./api.js";
import { findLastIndexAtMost, page, timecode } from "./data.js";
import { createElement, formatCount, getElement, getField } from "./format.js";
import { hasUnsavedLine, openLineEditor } from "./line_editor.js";

const CAPTIONS_KEY = "mediaindex.captions";
const POLL_INTERVAL_MS = 5000;
const SEARCH_DELAY_MS = 200;
const MAX_OVERLAPPING_LINES = 4;

const languageNames = new Intl.DisplayNames("en", { type: "language" });
const showError = (error) => showToast(error.message, { isError: true });

export class Transcript {
  /** The selected track's lines in time order, each with its list `item`. */
  #lines = [];
  #firstFrames = [];
  #current;
  #searchTimer;

  constructor(element, player, timeline) {
    Object.assign(this, { element, player, timeline });
    this.list = this.#getField("lines");
    this.select = this.#getField("track");
    this.#bindEvents();
    this.#render(JSON.parse(getElement("dialogue-data").textContent)).catch(showError);
  }

  get #track() {
    return this.summary.tracks.find(({ id }) => id === Number(this.select.value));
  }

  #getField(name) {
    return getField(this.element, name);
  }

  #bindEvents() {
    const captionsSwitch = this.#getField("captions");
    captionsSwitch.checked = localStorage.getItem(CAPTIONS_KEY) !== "off";
    captionsSwitch.addEventListener("change", () => {
      localStorage.setItem(CAPTIONS_KEY, captionsSwitch.checked ? "on" : "off");
      this.#followPlayer();
    });
    this.player.addEventListener("move", () => this.#followPlayer());
    this.select.addEventListener("change", () => this.#loadLines().catch(showError));
    // The arrow keys and letters operate the list, and not the player.
    this.select.addEventListener("keydown", (event) => event.stopPropagation());
    this.#getField("search").addEventListener("input", () => {
      clearTimeout(this.#searchTimer);
      this.#searchTimer = setTimeout(() => this.#filterLines().catch(showError), SEARCH_DELAY_MS);
    });
    this.list.addEventListener("conflict", () => this.#reload().catch(showError));
    addEventListener("beforeunload", (event) => hasUnsavedLine(this.list) && event.preventDefault());
  }

  async #reload() {
    await this.#render(await getJson(`movies/${page.id}/dialogue/`));
  }

  async #render(summary) {
    this.summary = summary;
    const tracks = summary.tracks.filter((track) => track.line_count);
    const selectedId = this.#track?.id;
    this.select.replaceChildren(
      ...tracks.map((track) => new Option(formatTrack(track), track.id, false, track.id === selectedId)),
    );
    this.#getField("tools").hidden = !tracks.length;
    const notices = [...summary.notices, ...summary.unmatched_corrections.map(formatUnmatched)];
    this.#getField("notices").replaceChildren(
      ...notices.map((textContent) => createElement("p", { className: "notice", textContent })),
    );
    this.timeline.setMarks(summary.marks);
    this.#schedulePoll();
    await this.#loadLines();
  }

  #schedulePoll() {
    clearTimeout(this.pollTimer);
    if (!["queued", "running"].includes(this.summary.transcription?.state)) return;
    const poll = () => this.#reload().catch(() => this.#schedulePoll());
    this.pollTimer = setTimeout(poll, POLL_INTERVAL_MS);
  }

  /** Lines that are already listed keep their items, and so their focus and any open editor. */
  async #loadLines() {
    const id = this.#track?.id;
    const loaded = id ? await getJson(`subtitles/${id}/lines/`) : [];
    if (id !== this.#track?.id) return;
    const listed = new Map(this.#lines.map((line) => [line.id, line]));
    this.#lines = loaded.map((line) => Object.assign(listed.get(line.id) ?? this.#addItem(), line));
    this.#firstFrames = this.#lines.map(({ start_s }) => timecode.toFrame(start_s));
    const items = new Set(this.#lines.map(({ item }) => item));
    for (const item of [...this.list.children]) {
      if (!items.has(item) && !hasUnsavedLine(item)) item.remove();
    }
    const labelsById = Map.groupBy(
      this.summary.marks.flatMap(({ label, lines }) => lines.map(({ id }) => ({ id, label }))),
      ({ id }) => id,
    );
    for (const line of this.#lines) renderLine(line, labelsById.get(line.id) ?? []);
    for (const link of this.element.querySelectorAll("[data-format]"))
      link.href = `${page.api}subtitles/${id}/export/${link.dataset.format}/`;
    await this.#filterLines();
    this.#followPlayer();
  }

  #addItem() {
    const item = this.#getField("line").content.firstElementChild.cloneNode(true);
    const line = { item };
    item.firstElementChild.addEventListener("click", () =>
      this.player.seek(timecode.toFrame(line.start_s)),
    );
    getField(item, "correct")?.addEventListener("click", () =>
      openLineEditor(this.#getField("editor"), item, line, () => this.#reload()),
    );
    this.list.append(item);
    return line;
  }

  async #filterLines() {
    const field = this.#getField("search");
    const [track, dialogue] = [this.#track, field.value.trim()];
    const path = `subtitles/${track?.id}/lines/?${new URLSearchParams({ dialogue })}`;
    const ids = track && dialogue ? new Set((await getJson(path)).map(({ id }) => id)) : null;
    if (track?.id !== this.#track?.id || dialogue !== field.value.trim()) return;
    for (const { id, item } of this.#lines) item.hidden = ids ? !ids.has(id) : false;
    this.#getField("status").textContent = [
      ids && `${formatCount(ids.size, "line")} found.`,
      track?.model && `Transcribed automatically by ${track.model}, and may be wrong.`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  #followPlayer() {
    const { frame } = this.player;
    const index = findLastIndexAtMost(this.#firstFrames, frame);
    const captions = this.#lines
      .slice(Math.max(0, index + 1 - MAX_OVERLAPPING_LINES), index + 1)
      .filter(({ end_s, text }) => text && frame < timecode.toFrame(end_s))
      .map(({ text }) => createElement("span", { textContent: text }));
    getElement("captions").replaceChildren(...(this.#getField("captions").checked ? captions : []));

    const item = this.#lines[index]?.item;
    if (item === this.#current) return;
    this.#current?.removeAttribute("aria-current");
    this.#current = item;
    item?.setAttribute("aria-current", "true");
    // Don't move the list under the pointer or an editor. `scrollIntoView` would move the page too.
    if (item && !item.hidden && !this.list.matches(":hover, :has(form)"))
      this.list.scrollTop = item.offsetTop - this.list.clientHeight / 3;
  }
}

function renderLine({ item, start_s, text, language, correction }, marks) {
  getField(item, "time").textContent = timecode.format(timecode.toFrame(start_s));
  Object.assign(getField(item, "text"), {
    textContent: text || correction.original_text,
    lang: language,
  });
  getField(item, "remarks").textContent = [
    ...marks.map(({ label }) => label),
    ...(correction ? [`${text ? "Corrected" : "Removed"} by ${correction.reviewer}`] : []),
  ].join(" · ");
  item.classList.toggle("marked", marks.length > 0);
  item.classList.toggle("removed", !text);
}

function formatTrack({ name, language, is_forced }) {
  const languageName = /^[a-z]{2,3}$/.test(language) && languageNames.of(language);
  return [name, languageName, is_forced && "forced"].filter(Boolean).join(" · ");
}

function formatUnmatched({ start_s, original_text, text, reviewer }) {
  const time = timecode.format(timecode.toFrame(start_s));
  const change = text ? `corrected “${original_text}” to “${text}”` : `removed “${original_text}”`;
  return `At ${time}, ${reviewer} ${change}. That line has since been replaced.`;
}
