// The page of films: saves cells that are edited in place, and tracks the selected rows.
import { callApi } from "../operating/calls.js";
import { showToast } from "../toast.js";

const pendingSaves = new WeakMap();

const readCell = (movie, { name, dataset }) =>
  String((dataset.column ? movie.details[dataset.column] : movie[name]) ?? "");

function buildEdit({ name, type, value, dataset }) {
  if (dataset.column) return { details: { [dataset.column]: value } };
  return { [name]: type === "number" ? (value ? Number(value) : null) : value };
}

/** Show `movie` in `row`, except in the cells that have text which is not saved. */
function updateRow(row, movie, savedInput) {
  row.dataset.revision = movie.revision;
  for (const input of row.querySelectorAll(".cell")) {
    const isEdited = input !== savedInput && input.value !== input.defaultValue;
    input.defaultValue = readCell(movie, input);
    if (!isEdited) input.value = input.defaultValue;
  }
}

function markUnsaved(input, isUnsaved) {
  input.ariaInvalid = isUnsaved ? "true" : null;
  input.toggleAttribute("data-in-use", isUnsaved); // keeps the page from being refreshed
}

async function saveCell(input) {
  const row = input.closest("tr");
  const { value } = input;
  markUnsaved(input, value !== input.defaultValue || input.validity.badInput);
  if (!input.ariaInvalid || !input.reportValidity()) return;
  try {
    const body = { revision: row.dataset.revision, ...buildEdit(input) };
    const movie = await callApi("PATCH", row.dataset.url, body);
    updateRow(row, movie, input.value === value ? input : null);
    markUnsaved(input, false);
    showToast(`Saved ${movie.title}.`);
    if (input !== document.activeElement) enqueueSave(input); // it may have been edited again
  } catch (error) {
    let advice = "";
    if (error.status === 409) {
      updateRow(row, await callApi("GET", row.dataset.url), null);
      advice = ` This cell now holds “${input.defaultValue}”. Enter saves yours; Esc drops it.`;
    }
    showToast(error.message + advice, { isError: true });
  }
}

/** A row's saves run in turn, since each needs the revision that the one before returned. */
function enqueueSave(input) {
  const row = input.closest("tr");
  const save = () => saveCell(input);
  pendingSaves.set(row, Promise.resolve(pendingSaves.get(row)).then(save, save));
}

function renderSelection() {
  const bar = document.getElementById("selection");
  const movies = [...document.querySelectorAll(".pick:checked")].map(({ value }) => Number(value));
  bar.hidden = !movies.length;
  bar.toggleAttribute("data-in-use", movies.length > 0);
  bar.querySelector("span").textContent = `${movies.length} selected`;
  bar.querySelector("[data-open]").dataset.fillMovies = movies.join(" ");
  bar.querySelector("[data-call]").dataset.body = JSON.stringify({ movies });
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "pick-all")
    for (const checkbox of document.querySelectorAll(".pick")) checkbox.checked = target.checked;
  if (target.matches(".pick, #pick-all")) renderSelection();
  else if (target.matches(".cell") && !target.ariaInvalid) enqueueSave(target);
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!target.matches(".cell") || event.isComposing) return;
  if (key === "Escape") {
    target.value = target.defaultValue;
    markUnsaved(target, false);
  } else if (key === "Enter" && target.ariaInvalid) {
    enqueueSave(target);
  }
});

addEventListener("beforeunload", (event) => {
  if (document.querySelector(".cell[aria-invalid]")) event.preventDefault();
});
