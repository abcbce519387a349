// The state of a cut version while it is edited. It dispatches "change" whenever that changes.
import { getJson, postJson, sendJson } from "../movie/api.js";
import { frameCount, page, timecode } from "../movie/data.js";
import { CommandError } from "../movie/keys.js";

const PATH = `movies/${page.id}/cut/`;

const toRanges = (described) =>
  described.map(({ first_frame, end_frame }) => ({ first: first_frame, end: end_frame }));
const toDraft = ({ rating, removed }) => ({ rating, removals: toRanges(removed) });
const isSameDraft = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export class CutEditor extends EventTarget {
  /** The server's cut: the saved one, or the one that removes every confirmed scene. */
  stored;
  /** The target's name or null, and the sorted, disjoint `removals`: `{ first, end }`. */
  draft;
  /** The server's assessment of `draft`, or null while it is being requested. */
  assessment;
  selected = null;
  #undoStack = [];

  constructor(stored) {
    super();
    this.stored = this.assessment = stored;
    this.draft = toDraft(stored);
  }

  get isChanged() {
    return !isSameDraft(this.draft, toDraft(this.stored));
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  get kept() {
    const edges = [0, ...this.draft.removals.flatMap(({ first, end }) => [first, end]), frameCount];
    return edges
      .flatMap((first, index) => (index % 2 ? [] : { first, end: edges[index + 1] }))
      .filter(({ first, end }) => first < end);
  }

  select(removal) {
    this.selected = removal ?? null;
    this.dispatchEvent(new Event("change"));
  }

  requireSelected() {
    if (!this.selected) throw new CommandError("Select a removal first, or add one with N.");
    return this.selected;
  }

  /** Put `range` in place of `replaced`; either may be null. Ranges that touch are joined. */
  replaceRemoval(replaced, range) {
    if (range && range.first >= range.end)
      throw new CommandError("A removal must end after it starts.");
    let removals = this.draft.removals.filter((each) => each !== replaced);
    if (range) {
      const joined = removals.filter(({ first, end }) => first <= range.end && end >= range.first);
      range = {
        first: Math.min(range.first, ...joined.map(({ first }) => first)),
        end: Math.max(range.end, ...joined.map(({ end }) => end)),
      };
      if (range.end - range.first >= frameCount)
        throw new CommandError("A cut version must keep at least one frame.");
      removals = [...removals.filter((each) => !joined.includes(each)), range];
    }
    this.#edit({ ...this.draft, removals: removals.toSorted((a, b) => a.first - b.first) }, range);
  }

  setRating(rating) {
    this.#edit({ ...this.draft, rating: rating || null }, this.selected);
  }

  async propose(handleS, snaps) {
    const query = new URLSearchParams({ handle_s: handleS, snap: snaps ? "yes" : "no" });
    if (this.draft.rating) query.set("rating", this.draft.rating);
    const draft = toDraft(await getJson(`${PATH}proposal/?${query}`));
    this.#edit(draft, draft.removals[0]);
  }

  undo() {
    if (!this.canUndo) throw new CommandError("There is nothing to undo.");
    this.#setDraft(this.#undoStack.pop(), null);
  }

  /** After a conflict, `stored` is the other person's cut, so saving again replaces it knowingly. */
  async save() {
    const body = { revision: this.stored.revision, ...this.#serializeDraft() };
    try {
      this.stored = await sendJson("PUT", PATH, body);
    } catch (error) {
      if (error.status === 409) this.stored = await getJson(PATH);
      throw error;
    } finally {
      this.#setDraft(this.draft, this.selected);
    }
  }

  revert() {
    this.#edit(toDraft(this.stored), null);
  }

  async discard() {
    this.stored = await postJson(`${PATH}discard/`, { revision: this.stored.revision });
    this.revert();
  }

  #serializeDraft() {
    const removed = this.draft.removals.map(({ first, end }) => ({
      start_s: timecode.toSeconds(first),
      end_s: timecode.toSeconds(end),
    }));
    return { rating: this.draft.rating, removed };
  }

  #edit(draft, selected) {
    this.#undoStack.push(this.draft);
    this.#setDraft(draft, selected);
  }

  async #setDraft(draft, selected) {
    this.draft = draft;
    this.assessment = this.isChanged ? null : this.stored;
    this.select(selected);
    if (this.assessment) return;
    const assessment = await postJson(`${PATH}check/`, this.#serializeDraft()).catch((error) => ({
      problems: [`It could not be checked. ${error.message}`],
      warnings: [],
    }));
    if (draft !== this.draft || this.assessment) return; // a later edit has its own request
    this.assessment = assessment;
    this.select(this.selected);
  }
}
