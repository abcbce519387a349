// The form in which a reviewer corrects a line of the transcript.
import { postJson } from "./api.js";

/** Add a form for `line` to its list `item`. `onSaved` receives the line as it was stored. */
export function openLineEditor(template, item, line, onSaved) {
  const form = template.content.firstElementChild.cloneNode(true);
  const { text, cancel, restore } = form.elements;
  const errorMessage = form.querySelector("[role=alert]");

  function closeForm() {
    form.remove();
    item.querySelector("button").focus();
  }

  async function saveText(newText) {
    try {
      const body = { text: newText, previous_text: line.text };
      await onSaved(await postJson(`lines/${line.id}/correct/`, body));
      closeForm();
    } catch (error) {
      errorMessage.textContent = error.message;
      errorMessage.hidden = false;
      if (error.status === 409) form.dispatchEvent(new Event("conflict", { bubbles: true }));
    }
  }

  text.defaultValue = line.text;
  restore.hidden = !line.correction;
  restore.title = line.correction?.original_text ?? "";
  restore.addEventListener("click", () => saveText(line.correction.original_text));
  cancel.addEventListener("click", closeForm);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    saveText(text.value);
  });
  form.addEventListener("keydown", (event) => {
    event.stopPropagation(); // the page's shortcuts
    if (event.key === "Escape") closeForm();
    if (event.key !== "Enter" || event.target !== text || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  item.append(form);
  text.focus();
  form.scrollIntoView({ block: "nearest" });
}

export const hasUnsavedLine = (list) =>
  [...list.querySelectorAll("textarea")].some(({ value, defaultValue }) => value !== defaultValue);
