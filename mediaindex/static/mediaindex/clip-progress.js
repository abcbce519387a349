// Shows a queued clip's progress, and then its download link.
import { callApi, createElement } from "./operating/calls.js";

const POLL_INTERVAL_MS = 1000;

/** Return an element that follows `clip` for as long as it is in the document. */
export function createClipProgress(clip, listUrl) {
  const element = createElement("div", "stack");
  const render = ({ state, progress, error, url, name }) => {
    if (url) {
      const link = Object.assign(createElement("a", "button primary", "Download"), { href: url });
      element.replaceChildren(createElement("p", "notice success", `${name} is ready.`), link);
    } else if (state === "failed") {
      element.replaceChildren(createElement("p", "notice danger", `It was not made: ${error}.`));
    } else {
      const text = state === "running" ? "Rendering." : "Waiting for a worker.";
      element.replaceChildren(
        createElement("p", "notice", `${text} You can close this; it will be under Clips.`),
        Object.assign(createElement("progress", ""), { value: progress }),
      );
      setTimeout(() => element.isConnected && poll(), POLL_INTERVAL_MS);
    }
  };
  const poll = () =>
    callApi("GET", `${listUrl}${clip.id}/`).then(render, ({ message }) =>
      element.replaceChildren(createElement("p", "notice danger", message)),
    );
  render(clip);
  return element;
}
