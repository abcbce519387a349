// The second pass: plays the unflagged stretches in turn, and records each as watched.
import { showToast } from "../toast.js";
import { getJson, postJson } from "./api.js";
import { page, timecode, username } from "./data.js";
import { formatLength, getElement, getField } from "./format.js";
import { CommandError } from "./keys.js";

export class SecondPass {
  #isStarted = false;
  #stretches = [];
  #currentId = null;
  #isSaving = false;

  constructor(player, review) {
    Object.assign(this, { player, review, element: getElement("second-pass") });
    review.addEventListener("change", () => this.#render());
  }

  get isComplete() {
    return this.#isStarted && !this.#remaining.length;
  }

  get progress() {
    const { length } = this.#stretches;
    return this.#isStarted ? `${length - this.#remaining.length} of ${length} watched` : "";
  }

  get #remaining() {
    return this.#stretches.filter(({ checked_by }) => !checked_by);
  }

  async load() {
    this.#setState(await getJson(`movies/${page.id}/second-pass/`));
  }

  /** Draw the stretches if there are none yet, and play the first that nobody has watched. */
  async start() {
    if (!(await this.review.refresh())) return; // waits for verdicts that are still being saved
    if (await this.#send(`movies/${page.id}/second-pass/`)) this.#playNext();
  }

  play(id) {
    const { first, end } = this.#stretches.find((stretch) => stretch.id === id);
    this.#currentId = id;
    this.review.select(null);
    this.element.parentElement.scrollTop = this.element.offsetTop; // an added scene scrolls it away
    this.player.playRange(first, end - 1);
  }

  /** Record the current stretch as watched, and play the next. */
  finishStretch() {
    const current = this.#remaining.find(({ id }) => id === this.#currentId);
    if (!current) throw new CommandError("Play a stretch of the second pass first.");
    if (this.review.drafts.some(({ isSaving }) => !isSaving))
      throw new CommandError("Give the new scene a verdict first, or discard it.");
    if (this.player.speed && this.player.frame < current.end - 1)
      throw new CommandError("This stretch is still playing.");
    this.#send(`stretches/${current.id}/check/`).then((isSaved) => isSaved && this.#playNext());
  }

  reopenStretch(id) {
    this.#send(`stretches/${id}/check/`, { is_checked: false });
  }

  #playNext() {
    const [next] = this.#remaining;
    if (next) return this.play(next.id);
    this.#currentId = null;
    this.#render();
    showToast("The second pass is complete.");
  }

  /** Resolves to whether the request succeeded. One that overlaps another is dropped. */
  async #send(path, body) {
    if (this.#isSaving) return false;
    this.#isSaving = true;
    try {
      this.#setState(await postJson(path, body));
      return true;
    } catch (error) {
      showToast(error.message, { isError: true });
      await this.load().catch(() => {});
      return false;
    } finally {
      this.#isSaving = false;
    }
  }

  #setState({ is_started, stretches }) {
    this.#isStarted = is_started;
    this.#stretches = stretches.map((stretch) => {
      const [first, end] = [stretch.start_s, stretch.end_s].map((s) => timecode.toFrame(s));
      return { ...stretch, first, end };
    });
    this.#render();
  }

  #render() {
    if (!this.element) return;
    const isOffered = !this.isComplete && !this.review.unreviewed.length;
    getElement("start-second-pass").hidden = !isOffered || this.#currentId !== null;
    this.element.hidden = !this.#stretches.length;
    getField(this.element, "progress").textContent = this.progress;
    getField(this.element, "actions").hidden = this.#currentId === null;
    this.element
      .querySelector("ol")
      .replaceChildren(...this.#stretches.map((stretch) => this.#createRow(stretch)));
  }

  #createRow(stretch) {
    const { id, first, end, checked_by } = stretch;
    const row = getElement("stretch-row").content.firstElementChild.cloneNode(true);
    const hasViolence = this.review.scenes.some(
      (scene) => scene.verdict && scene.verdict !== "rejected" && scene.first < end && scene.end > first,
    );
    for (const button of row.querySelectorAll("button")) button.value = id;
    row.firstElementChild.setAttribute("aria-current", id === this.#currentId);
    getField(row, "in").textContent = timecode.format(first);
    getField(row, "length").textContent = formatLength(stretch);
    Object.assign(getField(row, "state"), {
      textContent: hasViolence ? "Scene added" : checked_by ? "Watched" : "To watch",
      className: `badge ${hasViolence ? "confirmed" : checked_by ? "signed" : "unreviewed"}`,
      title: checked_by ? `Watched by ${checked_by}` : "",
    });
    getField(row, "reopen").hidden = checked_by !== username;
    return row;
  }
}
