// The state of the review panel. It dispatches "change" whenever that state changes.
//
// Each command is applied synchronously, as an edit to the draft of the selected scene. Only
// the requests are queued. A draft is kept until it is saved or discarded.
import { showToast } from "../toast.js";
import { getJson, postJson } from "./api.js";
import { Draft } from "./draft.js";
import { loadDrafts, reconcileDraft, storeDrafts } from "./drafts.js";
import { frameCount, initialSummary, page, shots, timecode, username } from "./data.js";
import { CommandError } from "./keys.js";
import { RequestQueue } from "./queue.js";

const MAX_INITIAL_LENGTH_S = 5;
/** A verdict within this time of an automatic advance is rejected as a repeated input. */
const MIN_VIEWING_MS = 400;

export class Review extends EventTarget {
  summary;
  /** Sorted by start. Each has its draft's fields, and frames `first` and `end` (exclusive). */
  scenes = [];
  drafts = loadDrafts();
  /** Why the latest request failed, or "". */
  errorMessage = "";
  #selectedKey = null;
  #advancedAt = -Infinity;
  /** The draft whose note was typed and not yet committed. */
  #typedDraft = null;
  #queue = new RequestQueue((error) => this.#handleFailure(error));

  /** `seek` is called with the first frame of each scene that is selected. */
  constructor(seek) {
    super();
    this.seek = seek;
    this.#setSummary(initialSummary);
  }

  get selected() {
    return this.scenes.find(({ key }) => key === this.#selectedKey);
  }

  get unreviewed() {
    return this.scenes.filter(({ verdict, isNew }) => !verdict && !isNew);
  }

  get conflictedDraft() {
    return this.drafts.find(({ conflict }) => conflict);
  }

  /** Drafts with a verdict whose request failed or was cancelled. */
  get unsavedDrafts() {
    const isUnsaved = (draft) => draft.fields.verdict && !draft.isSaving && !draft.conflict;
    return this.drafts.filter((draft) => isUnsaved(draft) && draft !== this.#typedDraft);
  }

  findSceneAt(frame) {
    return this.scenes.find(({ first, end }) => first <= frame && frame < end);
  }

  select(key, { seek = true } = {}) {
    if (key !== this.#selectedKey) this.commitNote();
    this.#selectedKey = key;
    this.#advancedAt = -Infinity;
    this.#update();
    if (seek && this.selected) this.seek(this.selected.first);
  }

  /** Select the scene that begins before (-1) or after (1) `frame`. */
  selectAdjacent(direction, frame) {
    const isAfter = ({ key, first }) =>
      first > frame || (first === frame && key !== this.#selectedKey);
    const scene =
      direction > 0 ? this.scenes.find(isAfter) : this.scenes.findLast(({ end }) => end <= frame);
    if (scene) this.select(scene.key);
  }

  /** Begin a new scene at `frame`, ending with the shot. It replaces an unedited new scene. */
  beginScene(frame) {
    this.drafts = this.drafts.filter(({ isNew, edits }) => !isNew || Object.keys(edits).length);
    this.#update();
    const pending = this.scenes.find(({ isNew, first }) => isNew && first === frame);
    if (pending) return this.select(pending.key, { seek: false });
    const end = Math.min(
      shots.starts[shots.findIndex(frame) + 1] ?? frameCount,
      frame + MAX_INITIAL_LENGTH_S * timecode.nominalRate,
      this.scenes.find(({ first }) => first > frame)?.first ?? frameCount,
    );
    const draft = Draft.createForNewScene(timecode.toSeconds(frame), timecode.toSeconds(end));
    this.drafts.push(draft);
    this.select(draft.key, { seek: false });
  }

  /** `getEdits` maps the selected scene to its changes. They are saved if it has a verdict. */
  edit(getEdits) {
    const edits = getEdits(this.requireSelected());
    this.#submit(this.#applyEdits(edits));
  }

  typeNote(note) {
    this.#typedDraft = this.#applyEdits({ note });
    this.#update();
  }

  commitNote() {
    if (this.#typedDraft) this.#submit(this.#typedDraft);
  }

  setIn(frame) {
    this.edit(({ end }) => {
      if (frame >= end) throw new CommandError("The start must come before the end. Move the end.");
      return { start_s: timecode.toSeconds(frame) };
    });
  }

  setOut(frame) {
    this.edit(({ first }) => {
      if (frame < first)
        throw new CommandError("The end must come after the start. Move the start.");
      return { end_s: timecode.toSeconds(frame + 1) };
    });
  }

  /** Set the verdict. If the scene was unreviewed, select the next unreviewed scene. */
  decide(verdict) {
    if (performance.now() - this.#advancedAt < MIN_VIEWING_MS)
      throw new CommandError("The next scene had only just opened, so it was not decided.");
    const scene = this.requireSelected();
    this.edit(() => ({ verdict }));
    const next = this.unreviewed.find(({ first }) => first > scene.first) ?? this.unreviewed[0];
    if (!next || scene.verdict || scene.isNew || this.conflictedDraft) return;
    this.select(next.key);
    this.#advancedAt = performance.now();
  }

  /** Drop the selected scene's edits, except those of a request in flight. */
  discard() {
    const { draft } = this.requireSelected();
    if (!draft) return;
    if (draft.inFlight) Object.assign(draft, { edits: { ...draft.inFlight }, queued: null });
    else this.#removeDraft(draft);
    this.#typedDraft = null;
    this.errorMessage = "";
    this.#update();
  }

  withdraw() {
    const { base, draft, verdict } = this.requireSelected();
    if (!verdict) throw new CommandError("This scene has no decision to withdraw.");
    this.#queue.enqueue(async () => {
      // Use the draft's base: own saves update its revision, and other users' changes do not.
      const { id, revision } = draft?.base ?? base;
      await postJson(`scenes/${id}/withdraw/`, { revision });
      await this.#announceSuccess();
    });
  }

  undo() {
    this.#queue.enqueue(async () => {
      const { undoable } = this.summary;
      if (!undoable) throw new CommandError("You have nothing to undo in this film.");
      const revisions = new Map(this.summary.scenes.map(({ id, revision }) => [id, revision]));
      const selectedKey = this.#selectedKey;
      await postJson(`changes/${undoable.id}/undo/`);
      await this.#announceSuccess();
      const changed = this.summary.scenes.find(
        ({ id, revision }) => revisions.get(id) !== revision,
      );
      const isIdle = selectedKey === this.#selectedKey && !this.#typedDraft;
      if (changed && isIdle) this.select(changed.key);
    });
  }

  /** After the queued requests finish, await `confirm(summary)` and send the fields it gives. */
  signOff(confirm, { changesRating = false } = {}) {
    this.#queue.enqueue(async () => {
      const { length } = this.unreviewed;
      if (length) throw new CommandError(`Every scene needs a verdict first; ${length} to go.`);
      if (this.drafts.length)
        throw new CommandError("A scene has changes that are not saved. Save or discard them.");
      if (this.summary.sign_off?.state === "signed" && !changesRating)
        throw new CommandError("This film is already signed off.");
      const { revision } = this.summary;
      const fields = await confirm(this.summary);
      if (!fields) return;
      await postJson(`movies/${page.id}/sign-off/`, { revision, ...fields });
      await this.#announceSuccess();
    });
  }

  /** Resolves to false if an earlier request failed. */
  refresh() {
    return this.#queue.enqueue(() => this.#reload());
  }

  retry() {
    for (const draft of this.unsavedDrafts) this.#submit(draft);
    this.refresh();
  }

  /** Replace the conflicted draft by `replacement` and save that, or drop it if that is null. */
  resolveConflict(replacement) {
    const draft = this.conflictedDraft;
    const key = replacement?.key ?? draft.conflict.scene?.key ?? null;
    this.#removeDraft(draft);
    this.errorMessage = "";
    if (replacement) {
      const other = this.drafts.find((each) => each.key === key);
      if (other && !other.conflict) Object.assign(other.edits, replacement.edits);
      else this.drafts.push(replacement);
      this.#submit(other && !other.conflict ? other : replacement);
    }
    this.select(key, { seek: key !== this.#selectedKey });
  }

  requireSelected() {
    if (!this.selected) throw new CommandError("Select a scene first, or add one with N.");
    return this.selected;
  }

  #applyEdits(edits) {
    const { base, draft = new Draft(base) } = this.requireSelected();
    if (!this.drafts.includes(draft)) this.drafts.push(draft);
    Object.assign(draft.edits, edits);
    return draft;
  }

  #removeDraft(draft) {
    draft.queued = null;
    if (draft === this.#typedDraft) this.#typedDraft = null;
    this.drafts = this.drafts.filter((each) => each !== draft);
  }

  #submit(draft) {
    if (draft === this.#typedDraft) this.#typedDraft = null;
    if (draft.fields.verdict && !draft.isEmpty && !this.conflictedDraft) {
      draft.queued = { ...draft.edits };
      this.#queue.enqueue(() => this.#save(draft));
    }
    this.#update();
  }

  async #save(draft) {
    const { queued: edits, base } = draft;
    if (!edits) return;
    Object.assign(draft, { queued: null, inFlight: edits });
    this.#update();
    try {
      const { start_s, end_s, revision } = base;
      const scene = await (draft.isNew
        ? postJson(`movies/${page.id}/scenes/`, { start_s, end_s, ...edits })
        : postJson(`scenes/${base.id}/decide/`, { revision, ...edits }));
      draft.acknowledge(addKey(scene), edits);
    } catch (error) {
      if (!(error.status < 500)) draft.unacknowledged = edits;
      throw error;
    } finally {
      draft.inFlight = null;
    }
    if (this.#selectedKey === base.key) this.#selectedKey = draft.key;
    // The server may reuse an unreviewed scene's id for a new scene.
    const isReplaced = ({ id }) => id === base.id || id === draft.base.id;
    const scenes = [...this.summary.scenes.filter((scene) => !isReplaced(scene)), draft.base];
    this.summary = { ...this.summary, scenes };
    this.#update();
    await this.#announceSuccess();
  }

  async #announceSuccess() {
    const latestId = this.summary.recent_changes[0]?.id ?? 0;
    if (!(await this.#reload())) {
      this.errorMessage = "Your change was saved, but the scenes shown may be out of date.";
      return this.#update();
    }
    const isOwn = ({ id, user }) => id > latestId && user === username;
    showToast(this.summary.recent_changes.findLast(isOwn)?.summary ?? "Nothing changed.");
  }

  async #handleFailure(error) {
    if (error instanceof CommandError) return showToast(error.message, { isError: true });
    this.#cancelQueued();
    this.errorMessage = error.message;
    this.#update();
    const unacknowledged = this.drafts.filter((draft) => draft.unacknowledged);
    await this.#reload();
    // Commands given during the reload were based on the state before the failure, too.
    this.#cancelQueued();
    const wasSaved = unacknowledged.length && unacknowledged.every((each) => !each.unacknowledged);
    this.errorMessage = wasSaved ? "" : error.message;
    this.#update();
  }

  #cancelQueued() {
    this.#queue.cancelQueued();
    for (const draft of this.drafts) draft.queued = null;
  }

  /** Resolves to whether the request succeeded. */
  async #reload() {
    const loaded = await getJson(`movies/${page.id}/review/`).catch(() => null);
    if (!loaded) return false;
    if (!this.unsavedDrafts.length) this.errorMessage = "";
    this.#setSummary(loaded);
    return true;
  }

  #setSummary(loaded) {
    this.summary = { ...loaded, scenes: loaded.scenes.map(addKey) };
    for (const draft of this.drafts) {
      const isSelected = draft.key === this.#selectedKey;
      reconcileDraft(draft, this.summary.scenes);
      if (isSelected) this.#selectedKey = draft.key;
    }
    if (this.conflictedDraft) this.#cancelQueued();
    this.#update();
  }

  #update() {
    this.drafts = this.drafts.filter(({ isEmpty }) => !isEmpty);
    const draftKeys = new Set(this.drafts.map(({ key }) => key));
    const stored = this.summary.scenes.filter(({ key }) => !draftKeys.has(key));
    this.scenes = [
      ...stored.map((scene) => describeScene(new Draft(scene))),
      ...this.drafts.map((draft) => ({ ...describeScene(draft), draft })),
    ].toSorted((a, b) => a.first - b.first);
    storeDrafts(this.drafts);
    this.dispatchEvent(new Event("change"));
  }
}

function addKey(scene) {
  return { ...scene, key: String(scene.id) };
}

/** The scene as it would be with the edits of `draft`. */
export function describeScene({ base, fields, isNew }) {
  const first = timecode.toFrame(fields.start_s);
  const end = Math.max(first + 1, timecode.toFrame(fields.end_s));
  return { ...base, ...fields, base, isNew, first, end };
}
