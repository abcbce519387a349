// A reviewer's unsaved edits to one scene.
import { timecode } from "./data.js";

/** Maps each editable field to its comparison key. Times compare by frame index. */
const COMPARISON_KEYS = {
  verdict: (verdict) => verdict,
  start_s: (seconds) => timecode.toFrame(seconds),
  end_s: (seconds) => timecode.toFrame(seconds),
  concepts: (names) => names && names.toSorted().join(),
  severity: (severity) => severity,
  note: (note) => note.trim(),
};

const isEqual = (name, a, b) =>
  a !== undefined && COMPARISON_KEYS[name](a) === COMPARISON_KEYS[name](b);

const BLANK_SCENE = { state: "unreviewed", confirmed_concepts: null, severity: "", note: "" };

/** The editable fields of a stored scene, under the names that the API accepts. */
export function getFields({ state, start_s, end_s, confirmed_concepts, severity, note }) {
  const verdict = state === "unreviewed" ? null : state;
  return { verdict, start_s, end_s, concepts: confirmed_concepts, severity, note };
}

/** Whether the stored `scene` already has every value in `edits`. */
export function hasValues(scene, edits) {
  const stored = getFields(scene);
  return Object.entries(edits).every(
    ([name, value]) =>
      // The server clears the severity of a rejected scene.
      isEqual(name, stored[name], value) || (name === "severity" && stored.verdict === "rejected"),
  );
}

export class Draft {
  /** The stored scene that the edits apply to, as the reviewer saw it. A new one has no `id`. */
  base;
  edits = {};
  /** The edits that wait in the request queue, or null. */
  queued = null;
  /** The edits of the request in flight, or null. */
  inFlight = null;
  /** Edits whose request got no response, so the server may have stored them; or null. */
  unacknowledged = null;
  /** `{ scene }` with the stored scene, or null if there is none, once `base` is out of date. */
  conflict = null;

  constructor(base) {
    this.base = base;
  }

  static createForNewScene(start_s, end_s) {
    const key = `new-${crypto.getRandomValues(new Uint32Array(1))}`;
    return new Draft({ ...BLANK_SCENE, key, start_s, end_s, still_ms: null, scores: {} });
  }

  get key() {
    return this.base.key;
  }

  get isNew() {
    return this.base.id === undefined;
  }

  get fields() {
    return { ...getFields(this.base), ...this.edits };
  }

  get isSaving() {
    return Boolean(this.queued ?? this.inFlight);
  }

  get isEmpty() {
    return !this.isNew && !this.isSaving && !Object.keys(this.edits).length;
  }

  /** Whether there are edits that the request in flight doesn't include. */
  get hasUnsentEdits() {
    if (!this.inFlight) return !this.isEmpty;
    return Object.keys(this.#omitEdits(this.inFlight)).length > 0;
  }

  /** Rebase on `scene`, which includes the `saved` edits. Later edits are kept. */
  acknowledge(scene, saved) {
    this.edits = this.#omitEdits(saved);
    this.base = scene;
    this.unacknowledged = null;
  }

  /** The draft that applies these edits to the conflicting stored scene. */
  createRebased() {
    const { scene } = this.conflict;
    const { start_s, end_s, ...others } = this.fields;
    const draft = scene ? new Draft(scene) : Draft.createForNewScene(start_s, end_s);
    // If the decision was withdrawn or deleted, copy all its fields, not only the edited ones.
    const isCarriedOver = !scene || (scene.state === "unreviewed" && !this.isNew);
    const carried = Object.entries(isCarriedOver ? others : {}).filter(([, value]) => value);
    const ends = scene?.state === "unreviewed" && this.base.reviewer ? { start_s, end_s } : {};
    draft.edits = { ...Object.fromEntries(carried), ...ends, ...this.edits };
    return draft;
  }

  #omitEdits(omitted) {
    const isKept = ([name, value]) => !isEqual(name, omitted[name], value);
    return Object.fromEntries(Object.entries(this.edits).filter(isKept));
  }

  toJSON() {
    const { base, edits } = this;
    return { base, edits, unacknowledged: this.inFlight ?? this.unacknowledged };
  }

  static fromJSON({ base, edits, unacknowledged }) {
    return Object.assign(new Draft(base), { edits, unacknowledged });
  }
}
