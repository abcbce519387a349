import { sendRequest } from "../request.js";
import { page } from "./data.js";

const TIMEOUT_MS = 30_000;

export async function getJson(path) {
  const options = { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) };
  return (await sendRequest(page.api + path, options)).json();
}

export const postJson = (path, body = {}) => sendJson("POST", path, body);

export async function sendJson(method, path, body) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": page.csrf };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const options = { method, headers, body: JSON.stringify(body), signal };
  const response = await sendRequest(page.api + path, options);
  return response.status === 204 ? null : response.json();
}
