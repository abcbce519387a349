// Persists this movie's drafts in sessionStorage, and reconciles them with the stored scenes.
import { Draft, getFields, hasValues } from "./draft.js";
import { page, username } from "./data.js";

const STORAGE_KEY = `mediaindex.drafts.${page.id}.${username}`;

export function loadDrafts() {
  return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]").map(Draft.fromJSON);
}

export function storeDrafts(drafts) {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(drafts));
}

/** Acknowledge `draft` if `scenes` show that it was saved; flag it if its scene has changed. */
export function reconcileDraft(draft, scenes) {
  const { base, unacknowledged } = draft;
  const current = scenes.find(({ id }) => id === base.id);
  if (current && current.revision === base.revision) {
    draft.base = current;
    return;
  }
  if (unacknowledged) {
    const expected = { ...getFields(base), ...unacknowledged };
    const saved = scenes.find((scene) => scene.reviewer === username && hasValues(scene, expected));
    if (saved) return draft.acknowledge(saved, unacknowledged);
  }
  if (draft.isNew) return;
  if (current && hasValues(current, draft.edits)) draft.acknowledge(current, draft.edits);
  else draft.conflict = { scene: current ?? findMostOverlapping(scenes, base) };
}

function findMostOverlapping(scenes, span) {
  const getOverlap = ({ start_s, end_s }) =>
    Math.min(end_s, span.end_s) - Math.max(start_s, span.start_s);
  const overlapping = scenes.filter((scene) => getOverlap(scene) > 0);
  return overlapping.toSorted((a, b) => getOverlap(b) - getOverlap(a))[0] ?? null;
}
