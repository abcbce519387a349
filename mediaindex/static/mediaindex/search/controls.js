// Maps between the search form's controls and the URL's parameters.
const form = document.getElementById("search");
const YEARS = ["min_year", "max_year"];

const listControls = (root) => [...root.querySelectorAll(":is(.ask, .filters) :is(input, select)")];
const getState = (control) => `${control.checked} ${control.value}`;
const getConceptName = (value) => value.split(":")[0];

/** Identifies a control in any rendering of the page. */
function getKey(control) {
  const concept = control.closest("[data-concept]")?.dataset.concept;
  const qualifier = control.type === "checkbox" ? control.value : control.dataset.index;
  return `${control.name} ${concept ?? qualifier}`;
}

// Each control's state when it was last in sync with the URL.
const appliedStates = new Map(listControls(form).map((control) => [control, getState(control)]));
const isEdited = (control) => appliedStates.get(control) !== getState(control);

/** Returns the URL's parameters with the user's edits, which then count as applied. */
export function applyEdits() {
  const parameters = new URLSearchParams(location.search);
  const edited = listControls(form).filter(isEdited);
  const names = new Set(edited.map((control) => control.name).filter(Boolean));
  for (const control of edited) appliedStates.set(control, getState(control));

  if (YEARS.some((name) => names.has(name))) {
    parameters.delete("year");
    for (const name of YEARS) names.add(name);
  }
  // Hits are sorted by the first concept, so preserve the order of earlier selections.
  const order = parameters.getAll("concept").flatMap((list) => list.split(",").map(getConceptName));
  const getRank = (value) => [...order, getConceptName(value)].indexOf(getConceptName(value));
  const data = new FormData(form);
  for (const name of names) {
    const values = data.getAll(name).filter((value) => value.trim());
    if (name === "concept") values.sort((a, b) => getRank(a) - getRank(b));
    parameters.delete(name);
    for (const value of values) parameters.append(name, value);
  }
  if (names.size) parameters.delete("after");
  if (names.has("text") && parameters.has("text")) parameters.delete("like");
  // Segments cover only violent spans, so a new text or dialogue query clears that unit.
  if (["text", "dialogue"].some((name) => names.has(name) && parameters.has(name)))
    parameters.delete("unit", "segment");
  return parameters;
}

/** Sets the controls as in the fetched `page`, except those edited since it was requested. */
export function copyControls(page) {
  const sources = new Map(listControls(page).map((control) => [getKey(control), control]));
  for (const control of listControls(form)) {
    const source = sources.get(getKey(control));
    if (!source || isEdited(control)) continue;
    if (control.value !== source.value) control.value = source.value; // assigning moves the caret
    if (control.type === "checkbox") control.checked = source.checked;
    if (control.type === "range") control.nextElementSibling.value = control.value;
    appliedStates.set(control, getState(control));
  }
}

/** Lets the next `copyControls` overwrite every control. */
export function discardEdits() {
  for (const control of listControls(form)) appliedStates.set(control, getState(control));
}

form.addEventListener("input", ({ target }) => {
  if (target.name === "review") {
    // "All" excludes the single states, and the reverse.
    for (const checkbox of form.elements.review) {
      if (checkbox !== target && [checkbox.value, target.value].includes("all"))
        checkbox.checked = false;
    }
  }
  const row = target.closest("[data-concept]");
  if (!row) return;
  for (const checkbox of row.querySelectorAll("[type=checkbox]")) {
    if (target.type === "range") checkbox.value = `${row.dataset.concept}:${target.value}`;
    else if (checkbox !== target) checkbox.checked = false;
  }
  const slider = row.querySelector("[type=range]"); // a word list has no score
  if (slider) slider.nextElementSibling.value = slider.value;
});

form.elements.collection.addEventListener("focus", async ({ target: { list } }) => {
  if (list.options.length) return;
  const response = await fetch(list.dataset.source).catch(() => null);
  if (response?.ok)
    list.replaceChildren(...(await response.json()).map((name) => new Option(name, name)));
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input:not([type=checkbox]), select")) return;
  event.preventDefault();
  form.elements.text.select();
});
