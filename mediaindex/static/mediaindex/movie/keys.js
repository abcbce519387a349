// Dispatches commands from [data-command] buttons and from the key bindings in the help dialog.
import { RequestError } from "../request.js";
import { showToast } from "../toast.js";

/** A command that can't apply. Its message is for the reviewer. */
export class CommandError extends Error {}

const bindings = new Map(
  [...document.querySelectorAll("kbd[data-runs]")].map(({ dataset, textContent }) => [
    (dataset.key ?? textContent).toLowerCase(),
    dataset,
  ]),
);

/** Commands that ignore the second click of a double click, which would hit a changed selection. */
const SINGLE_CLICK_COMMANDS = new Set(["verdict", "discard", "withdraw", "undo", "sign-off", "save"]);

/** `commands` maps each name to a function, which is called with the control's value. */
export function bindCommands(commands) {
  const runCommand = async (name, value) => {
    try {
      await commands[name](value);
    } catch (error) {
      if (!(error instanceof CommandError || error instanceof RequestError)) throw error;
      showToast(error.message, { isError: true });
    }
  };

  document.addEventListener("click", ({ target, detail }) => {
    const control = target.closest("[data-command]");
    // Remove the focus after a mouse click, so that Space toggles playback instead of the control.
    if (detail) target.closest("button, [type=checkbox]")?.blur();
    const name = control?.dataset.command;
    if (name && !(detail > 1 && SINGLE_CLICK_COMMANDS.has(name))) runCommand(name, control.value);
  });

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (key === "Escape" && !target.closest("dialog, .menu")) target.blur();
    const binding = isShortcutEvent(event) && bindings.get(getKeyName(event));
    if (!binding) return;
    event.preventDefault();
    if (!event.repeat || "repeats" in binding) runCommand(binding.runs, binding.value);
  });
}

function isShortcutEvent({ target, key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || document.querySelector("dialog[open]")) return false;
  if (target.matches("textarea, select, input:not([type=checkbox])")) return false;
  return key !== " " || !target.matches("button, summary, input");
}

/** Shift counts only for letters and named keys: many layouts need it for digits and symbols. */
function getKeyName({ key, shiftKey }) {
  return `${shiftKey && /^[a-z]+$/i.test(key) ? "shift " : ""}${key.toLowerCase()}`;
}
