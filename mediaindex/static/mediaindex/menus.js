// A <details class="menu"> closes on Escape, or on a click elsewhere.
const getOpenMenus = () => document.querySelectorAll(".menu[open]");

document.addEventListener("click", ({ target }) => {
  for (const menu of getOpenMenus()) menu.open = menu.contains(target);
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const menu of getOpenMenus()) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});
