import { getCsrfToken } from "../forms.js";
import { RequestError, sendRequest } from "../request.js";

const UNCONFIRMED_MESSAGE = "No reply came from the server, so this may or may not have been done.";

/** Whether the failed request may still have been executed: no response, or a gateway error. */
export const isConnectionError = ({ status }) =>
  status === undefined || status === 502 || status === 504;

/** Call the API. A plain object is sent as JSON; FormData and Blob bodies are sent unchanged. */
export async function callApi(method, url, body) {
  const headers = { "X-CSRFToken": getCsrfToken() };
  if (body?.constructor === Object) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  try {
    const response = await sendRequest(url, { method, headers, body });
    return response.headers.get("Content-Type")?.includes("json") ? await response.json() : null;
  } catch (error) {
    if (error.status === 404)
      throw new RequestError("It no longer exists. Someone may have removed it.", 404);
    throw isConnectionError(error) && method !== "GET"
      ? new RequestError(UNCONFIRMED_MESSAGE, error.status)
      : error;
  }
}

export function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}
