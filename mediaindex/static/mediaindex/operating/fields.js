// Fills a dialog's controls from its button's data-fill-NAME, and reads them as a request body.
//
// Checkboxes with data-list give the list of the ticked values, and any other gives true or false.
// An empty control is omitted, unless it has data-nullable (null) or data-blank ("").
// With data-clearable it gives null only if it was prefilled.
// A control with data-always is sent even if it still has its prefilled value.

const listControls = (form) => [...form.querySelectorAll(":is(input, select, textarea)[name]")];

export function fillForm(form, button) {
  for (const control of listControls(form)) {
    const text = button.getAttribute(`data-fill-${control.name}`);
    delete control.dataset.filled;
    if (text === null) continue;
    if (control.type !== "checkbox") control.value = text;
    else if ("list" in control.dataset) control.checked = text.split(" ").includes(control.value);
    else control.checked = text.toLowerCase() === "true";
  }
  for (const control of listControls(form)) {
    if (button.hasAttribute(`data-fill-${control.name}`) && !("always" in control.dataset))
      control.dataset.filled = JSON.stringify(readValue(control)) ?? "";
  }
}

/** Return the request body. Prefilled values that are unchanged are omitted. */
export function readFormBody(form) {
  if (form.enctype === "multipart/form-data") return new FormData(form);
  const body = {};
  for (const control of listControls(form)) {
    if (control.type === "radio" && !control.checked) continue;
    const value = readValue(control);
    if (value !== undefined && JSON.stringify(value) !== control.dataset.filled)
      body[control.name] = value;
  }
  return body;
}

/** A distinguished name holds commas, so those are separated by semicolons alone. */
function splitNames(text) {
  return text.split(text.includes("=") ? ";" : /[,;]/).map((name) => name.trim()).filter(Boolean);
}

function readValue({ form, name, type, value, checked, dataset }) {
  if ("list" in dataset) return new FormData(form).getAll(name);
  if (type === "checkbox") return checked;
  if ("numbers" in dataset) return (value.match(/\d+/g) ?? []).map(Number);
  if ("names" in dataset) return splitNames(value);
  if (value) return type === "number" ? Number(value) : value;
  if ("nullable" in dataset || ("clearable" in dataset && dataset.filled)) return null;
  return "blank" in dataset ? "" : undefined;
}
