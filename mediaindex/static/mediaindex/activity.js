// Polls the indexing notice. Reloads the page on progress, but only while it shows no hits.
const POLL_INTERVAL_MS = 3000;
const TIMEOUT_MS = 10_000;
const getNotice = () => document.querySelector("[data-activity]");
const getPendingCount = () => Number(getNotice()?.dataset.waiting ?? 0);

function showFailure(reason) {
  const heading = getNotice()?.querySelector("strong");
  if (heading) heading.textContent = reason;
}

async function refreshNotice() {
  const previousCount = getPendingCount();
  if (previousCount && !document.hidden) {
    try {
      const response = await fetch(getNotice().dataset.activity, {
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if (response.redirected) return showFailure("You were signed out.");
      if (!response.ok) throw new Error(`HTTP status ${response.status}`);
      const html = await response.text();
      if (getNotice()) getNotice().outerHTML = html;
      const isIdle = !document.querySelector(".hit, #search:focus-within");
      if (isIdle && getPendingCount() < previousCount) return location.reload();
    } catch {
      showFailure("The server is not answering.");
    }
  }
  setTimeout(refreshNotice, POLL_INTERVAL_MS);
}

setTimeout(refreshNotice, POLL_INTERVAL_MS);
