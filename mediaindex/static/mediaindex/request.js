export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Like `fetch`, but any failure throws a RequestError with a user-facing message. */
export async function sendRequest(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new RequestError("The server can’t be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) throw new RequestError("You were signed out. Reload the page.", 401);
  const errors = await response.json().catch(() => [`The server answered ${response.status}.`]);
  if (errors.detail?.startsWith?.("CSRF Failed"))
    throw new RequestError("You signed in again in another tab. Reload the page.", response.status);
  throw new RequestError(Object.values(errors).flat().join(" "), response.status);
}
