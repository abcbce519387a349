// Loads the hits for the current URL, and restores each history entry's position in them.
import { copyControls } from "./controls.js";

const form = document.getElementById("search");
const results = document.getElementById("results");
const errorNotice = document.getElementById("load-error");
const SLOW_NOTICE_DELAY_MS = 1500;
const SAVE_DELAY_MS = 200;

let renderedQuery = location.search; // of the hits on screen; null while others are loading
let pendingRequest;
let retry;
let saveTimer;
let pointerReleased;

export const isCurrent = () => renderedQuery === location.search;
export const isLoading = () => form.ariaBusy === "true";
const countHits = () => results.querySelectorAll(".hit").length;

/** Returns the page at `url`, or null if the request failed or a later one replaced it. */
async function fetchPage(url, onRetry) {
  pendingRequest?.abort();
  const request = (pendingRequest = new AbortController());
  const slowNotice = form.querySelector(".slow");
  const timer = setTimeout(
    () => (slowNotice.hidden = !form.elements.text.value),
    SLOW_NOTICE_DELAY_MS,
  );
  [form.ariaBusy, errorNotice.hidden] = [true, true];
  let errorMessage = "The server can’t be reached.";
  try {
    const response = await fetch(url, { signal: request.signal, cache: "no-store" });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    await pointerReleased; // replacing an element between press and release would lose the click
    request.signal.throwIfAborted();
    if (page.getElementById("results")) return page;
    if (response.redirected) location.assign(response.url); // signed out
    errorMessage = response.redirected
      ? "You were signed out."
      : `The server answered ${response.status}.`;
  } catch {
    if (request.signal.aborted) return null;
  } finally {
    clearTimeout(timer);
    if (pendingRequest === request) [form.ariaBusy, slowNotice.hidden] = [false, true];
  }
  retry = onRetry;
  errorNotice.querySelector("span").textContent = errorMessage;
  errorNotice.hidden = false;
  results.hidden = renderedQuery === null; // they belong to the previous query
  return null;
}

export async function loadResults() {
  renderedQuery = null;
  const page = await fetchPage(location.href, loadResults);
  if (!page) return;
  const isRevealed = document.getElementById("reveal-all")?.checked;
  const isMenuOpen = results.querySelector(".menu:not(.more)")?.open;
  const hadFocus = results.contains(document.activeElement);
  for (const part of form.querySelectorAll("[data-live]")) {
    part.replaceChildren(...(page.getElementById(part.id)?.childNodes ?? []));
  }
  results.hidden = false;
  if (isRevealed) document.getElementById("reveal-all")?.toggleAttribute("checked", true);
  if (isMenuOpen) results.querySelector(".menu:not(.more)")?.toggleAttribute("open", true);
  if (hadFocus) results.focus({ preventScroll: true });
  copyControls(page);
  document.title = page.title;
  renderedQuery = location.search;
  await restorePosition();
}

/** Appends the next page of hits, and returns them. */
export async function appendNextPage() {
  const link = results.querySelector("[rel=next]");
  const page = link && (await fetchPage(link.href, appendNextPage));
  if (!page) return [];
  const hits = [...page.querySelectorAll(".hit")];
  results.querySelector(".hits").append(...hits);
  link.replaceWith(...page.querySelectorAll("[rel=next]"));
  return hits;
}

export async function restorePosition() {
  const { hitCount = 0, top = 0 } = history.state ?? {};
  const query = renderedQuery;
  while (countHits() < hitCount && (await appendNextPage()).length);
  if (query === renderedQuery) scrollTo({ top, behavior: "instant" });
}

export function savePosition() {
  clearTimeout(saveTimer);
  if (isCurrent() && !isLoading())
    history.replaceState({ hitCount: countHits(), top: scrollY }, "");
}

addEventListener("scroll", () => {
  clearTimeout(saveTimer);
  saveTimer = setTimeout(savePosition, SAVE_DELAY_MS);
});

results.addEventListener("pointerdown", () => {
  const { promise, resolve } = Promise.withResolvers();
  const listeners = new AbortController();
  for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
    // setTimeout defers this until after the click event.
    addEventListener(type, () => setTimeout(resolve), { signal: listeners.signal });
  }
  pointerReleased = promise.then(() => listeners.abort());
});

errorNotice.querySelector("button").addEventListener("click", () => retry());
history.scrollRestoration = "manual";
