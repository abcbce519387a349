const element = document.getElementById("toast");
let timer;

export function showToast(message, { isError = false } = {}) {
  element.textContent = message;
  element.classList.toggle("failed", isError);
  clearTimeout(timer);
  timer = setTimeout(() => element.replaceChildren(), isError ? 8000 : 3000);
}
