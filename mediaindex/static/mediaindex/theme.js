// Runs before first paint, to avoid a flash of the wrong theme.
{
  const root = document.documentElement;
  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-theme-toggle]")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const current = root.dataset.theme ?? system;
    localStorage.theme = root.dataset.theme = current === "dark" ? "light" : "dark";
  });
}
