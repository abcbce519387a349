// The sign-off dialog: totals, gaps, the offer of a second pass, and the rating to confirm.
import { getJson } from "./api.js";
import { page, stateLabels } from "./data.js";
import { createElement, formatCount, formatDuration, getElement, getField } from "./format.js";

/** Resolves to the fields of the sign-off request, or to null if the reviewer doesn't confirm. */
export async function confirmSignOff(summary, secondPass) {
  const [proposal] = await Promise.all([getJson(`movies/${page.id}/rating/`), secondPass.load()]);
  const dialog = getElement("signing");
  const form = dialog.querySelector("form");
  renderTotals(dialog, summary);
  getField(dialog, "second-pass").hidden = secondPass.isComplete;
  getField(dialog, "pass-progress").textContent = secondPass.progress;
  renderProposal(form, proposal, summary.sign_off?.state === "signed" ? summary.sign_off : null);

  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (dialog.returnValue === "second-pass") secondPass.start();
  if (dialog.returnValue !== "sign") return null;
  const fields = Object.fromEntries(new FormData(form));
  return fields.rating ? fields : { advisory: fields.advisory };
}

function renderTotals(dialog, { scenes, seconds, not_analysed }) {
  const describeTotal = (state) => {
    const count = scenes.filter((scene) => scene.state === state).length;
    const total = `${formatCount(count, "scene")}, ${formatDuration(seconds[state])}`;
    return `${stateLabels[state]}: ${count ? total : "none"}.`;
  };
  getField(dialog, "totals").textContent = ["confirmed", "acceptable"].map(describeTotal).join(" ");
  getField(dialog, "gaps").textContent = `Not everything was analysed. ${not_analysed.join(" ")}`;
  getField(dialog, "gaps").hidden = !not_analysed.length;
}

/** A sign-off that stands keeps its own rating selected, in place of the proposed one. */
function renderProposal(form, proposal, signOff) {
  const chosen = signOff?.rating ? signOff : proposal;
  const section = getField(form, "rating");
  section.hidden = section.disabled = !proposal.ratings.length;
  const choices = proposal.ratings.map(({ name, earliest_slot }) => [
    name,
    earliest_slot ? `from ${earliest_slot}` : "any time",
  ]);
  if (!proposal.rating) choices.push([null, "may not go out"]);
  getField(form, "choices").replaceChildren(
    ...choices.map((choice) => createChoice(...choice, chosen.rating, proposal.rating)),
  );
  const createItems = (texts, className) =>
    texts.map((textContent) => createElement("li", { textContent, className }));
  getField(form, "reasons").replaceChildren(
    ...createItems(proposal.reasons, ""),
    ...createItems(proposal.warnings, "caution"),
  );
  const { advisory, override_reason: reason } = form.elements;
  advisory.value = chosen.advisory;
  reason.value ||= signOff?.override_reason ?? "";
  form.onchange = () => {
    const rating = new FormData(form).get("rating") || null;
    reason.parentElement.hidden = reason.disabled = rating === proposal.rating;
  };
  form.onchange();
}

function createChoice(name, slot, chosenName, proposedName) {
  const input = { type: "radio", name: "rating", value: name ?? "" };
  const label = createElement("label", { className: name === proposedName ? "proposed" : "" });
  label.append(
    createElement("input", { ...input, checked: name === chosenName }),
    createElement("strong", { textContent: name ?? "None" }),
    createElement("span", { textContent: slot }),
  );
  return label;
}

for (const button of document.querySelectorAll("#signing [type=button]"))
  button.addEventListener("click", () => getElement("signing").close(button.value));
