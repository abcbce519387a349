// Polls the page and replaces #live, unless the user is interacting with it. Shows polling errors.
const TIMEOUT_MS = 10_000;
const LATENCY_FACTOR = 5; // a slow server is polled less often
const STALE_REASONS = {
  unreachable: "The server is not answering.",
  signedOut: "You were signed out; reload the page to sign in.",
  403: "Your role no longer allows this page.",
  404: "What this page shows no longer exists.",
};

const live = document.getElementById("live");
const staleNotice = document.getElementById("stale");
let renderedHtml = live?.innerHTML;
let refreshedAt = new Date();
let latestRequestId = 0;
let latestResponseId = 0;

const isInUse = () =>
  live.matches(":active, :has(input:focus, select:focus, dialog[open], [data-in-use])") ||
  !getSelection().isCollapsed;

/** Return `{ latest }`, the server's #live element, or `{ reason }` on failure. */
async function fetchLiveElement() {
  try {
    const response = await fetch(location.href, {
      cache: "no-store",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.redirected) return { reason: STALE_REASONS.signedOut };
    const latest = new DOMParser()
      .parseFromString(await response.text(), "text/html")
      .getElementById("live");
    return latest
      ? { latest }
      : { reason: STALE_REASONS[response.status] ?? STALE_REASONS.unreachable };
  } catch {
    return { reason: STALE_REASONS.unreachable };
  }
}

function showStaleNotice(reason) {
  const time = refreshedAt.toLocaleTimeString([], { timeStyle: "short" });
  const text = reason ? `${reason} This page shows how things stood at ${time}.` : "";
  if (staleNotice.textContent !== text) staleNotice.textContent = text;
  staleNotice.hidden = !reason;
}

function replaceContent(latest) {
  renderedHtml = latest.innerHTML;
  const focused = live.contains(document.activeElement) && document.activeElement;
  const filters = live.querySelector("form[role=search]");
  const expanded = [...live.querySelectorAll("details")].map((details) => details.open);
  live.replaceChildren(...latest.childNodes);
  if (filters) live.querySelector("form[role=search]")?.replaceWith(filters); // keeps typed input
  live
    .querySelectorAll("details")
    .forEach((details, index) => (details.open = expanded[index] ?? false));
  if (!focused) return;
  const link = [...live.querySelectorAll("a")].find((link) => link.href === focused.href);
  (focused.isConnected ? focused : (document.getElementById(focused.id) ?? link))?.focus({
    preventScroll: true,
  });
}

export async function refreshPage({ unlessInUse = false } = {}) {
  if (!live) return; // a page may have dialogs and nothing to refresh
  const requestId = ++latestRequestId;
  const { latest, reason } = await fetchLiveElement();
  if (requestId < latestResponseId) return;
  latestResponseId = requestId;
  showStaleNotice(reason);
  if (!latest) return;
  const hasChanged = latest.innerHTML !== renderedHtml;
  const isDeferred = hasChanged && unlessInUse && isInUse();
  live.toggleAttribute("data-outdated", isDeferred);
  if (isDeferred) return;
  refreshedAt = new Date();
  if (hasChanged) replaceContent(latest);
}

async function pollPage() {
  const startedAt = performance.now();
  if (!document.hidden) await refreshPage({ unlessInUse: true });
  const backoffMs = Math.min(LATENCY_FACTOR * (performance.now() - startedAt), TIMEOUT_MS);
  setTimeout(pollPage, Math.max(live.dataset.every, backoffMs));
}

if (live) setTimeout(pollPage, live.dataset.every);
document.addEventListener(
  "visibilitychange",
  () => document.hidden || refreshPage({ unlessInUse: true }),
);
