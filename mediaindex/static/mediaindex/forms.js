// Submits each POST form once, with the current CSRF token.
const RESUBMIT_DELAY_MS = 15_000;
const submittedAt = new WeakMap();

/** Read the cookie at each use: signing in from another tab replaces the token in this page. */
export function getCsrfToken() {
  return document.cookie.match(/(?:^|; )mediaindex_csrf=([^;]+)/)?.[1];
}

// Registered on window, so that it runs after the handlers of forms that call the API.
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (Date.now() - submittedAt.get(form) < RESUBMIT_DELAY_MS) return event.preventDefault();
  submittedAt.set(form, Date.now());
  const input = form.elements.csrfmiddlewaretoken;
  if (input) input.value = getCsrfToken() ?? input.value;
});

addEventListener("pageshow", () => {
  for (const form of document.forms) submittedAt.delete(form);
});
