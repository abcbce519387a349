// The URL holds all search state: edits update it, and the results are loaded from it.
// The form works without this script.
import { applyEdits, discardEdits } from "./controls.js";
import {
  appendNextPage,
  isCurrent,
  isLoading,
  loadResults,
  restorePosition,
  savePosition,
} from "./results.js";

const form = document.getElementById("search");

const formatQuery = (parameters) => (parameters.size ? `?${parameters}` : "");

function navigate(parameters) {
  const isChanged = `${parameters}` !== `${new URLSearchParams(location.search)}`;
  if (!isChanged && isLoading()) return; // Enter fires both "change" and "submit"
  savePosition();
  if (isChanged) history.pushState(null, "", form.action + formatQuery(parameters));
  loadResults();
}

function submitSearch(event) {
  event.preventDefault();
  if (form.reportValidity()) navigate(applyEdits());
}

/** Applies only the parameters listed in the link's data-sets; its others may be stale. */
function followLink(link) {
  const parameters = applyEdits();
  const source = new URLSearchParams(link.search);
  for (const name of [...link.dataset.sets.split(" "), "after"]) {
    parameters.delete(name);
    for (const value of source.getAll(name)) parameters.append(name, value);
  }
  navigate(parameters);
}

async function showMore() {
  if (!isCurrent() || isLoading()) return;
  const [firstHit] = await appendNextPage();
  firstHit?.querySelector("h3 a").focus({ preventScroll: true });
  savePosition();
}

form.addEventListener("submit", submitSearch);

form.addEventListener("change", (event) => {
  if (event.target.closest(".ask, .filters")) submitSearch(event);
});

form.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  savePosition();
  if (link.matches(".menu:not(.more) a")) {
    if (form.reportValidity()) link.search = location.search;
    else event.preventDefault();
  } else if (
    link.matches("[rel=next], [data-sets]") &&
    !(event.ctrlKey || event.metaKey || event.shiftKey)
  ) {
    event.preventDefault();
    if (link.rel === "next") showMore();
    else if (form.reportValidity()) followLink(link);
  }
});

addEventListener("popstate", () => {
  if (isCurrent()) return; // only the fragment changed
  discardEdits();
  loadResults();
});

addEventListener("pageshow", ({ persisted }) => {
  if (persisted && !isCurrent()) loadResults();
  else if (history.state) restorePosition();
});
