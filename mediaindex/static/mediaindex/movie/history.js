// The movie's change history: renders the latest changes, and loads earlier pages on demand.
import { sendRequest } from "../request.js";
import { showToast } from "../toast.js";
import { page } from "./data.js";
import { createElement, formatTime, getElement } from "./format.js";

const changesById = new Map();
let nextPageUrl = null;
let renderedChanges;

export function renderHistory({ recent_changes: changes, has_earlier_changes }) {
  if (changes === renderedChanges) return;
  renderedChanges = changes;
  // If no change is already loaded, there may be a gap: restart the pagination.
  if (!changes.some(({ id }) => changesById.has(id))) {
    changesById.clear();
    nextPageUrl = has_earlier_changes ? `${page.api}movies/${page.id}/history/?limit=200` : null;
  }
  showChanges(changes);
}

export async function loadEarlierChanges() {
  try {
    const { results, next } = await (await sendRequest(nextPageUrl)).json();
    nextPageUrl = next;
    showChanges(results);
  } catch (error) {
    showToast(error.message, { isError: true });
  }
}

function showChanges(changes) {
  for (const change of changes) changesById.set(change.id, change);
  const latestFirst = [...changesById.values()].toSorted((a, b) => b.id - a.id);
  getElement("history").replaceChildren(...latestFirst.map(createHistoryLine));
  getElement("history").parentElement.hidden = !latestFirst.length;
  getElement("earlier-changes").hidden = !nextPageUrl;
}

function createHistoryLine({ summary, user, created_at, added, removed }) {
  const line = createElement("li", { textContent: summary });
  const [note, previousNote] = [added?.note ?? "", removed?.note ?? ""];
  if (note !== previousNote) {
    if (previousNote) line.append(createElement("del", { textContent: previousNote }));
    if (note) line.append(createElement("ins", { textContent: note }));
  }
  const byline = `${user ?? "New results"}, ${formatTime(created_at)}`;
  line.append(createElement("span", { className: "hint", textContent: byline }));
  return line;
}
