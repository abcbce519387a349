// The threshold slider: marks its point on the candidate's precision-recall curve.
import { callApi } from "../operating/calls.js";
import { showToast } from "../toast.js";

const DEFAULT_THRESHOLD = 0.5;

function showThreshold(form, threshold) {
  const choices = JSON.parse(document.getElementById("choices").textContent);
  const { precision, recall, f_score } = choices.find(
    (choice) => Math.abs(choice.threshold - threshold) < 0.001,
  );
  const dot = { cx: 100 * recall, cy: 100 - 100 * precision, r: recall ? 1.9 : 0 };
  for (const [name, value] of Object.entries(dot))
    document.getElementById("picked").setAttribute(name, value);
  const metricsText =
    recall &&
    `precision ${precision.toFixed(3)}, recall ${recall.toFixed(3)}, F-score ${f_score.toFixed(3)} by frame`;
  form.querySelector("output").textContent =
    `At ${threshold.toFixed(2)}: ${metricsText || "no violence is found"}`;
  form.querySelector("button").disabled = threshold === DEFAULT_THRESHOLD;
  form.toggleAttribute("data-in-use", threshold !== DEFAULT_THRESHOLD);
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "threshold") showThreshold(target.form, target.valueAsNumber);
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "picker") return;
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  try {
    const { name } = await callApi("POST", form.dataset.url, {
      score: form.elements.threshold.valueAsNumber,
    });
    location.assign(`${form.dataset.versions}${name}/`);
  } catch (error) {
    showToast(error.message, { isError: true });
    button.disabled = false;
  }
});
