// Arrow-key navigation in the review worklist.
const links = [...document.querySelectorAll(".worklist a")];

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  links[links.indexOf(document.activeElement) + step]?.focus();
});
