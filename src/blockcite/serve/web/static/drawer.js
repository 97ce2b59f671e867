// The evidence drawer keeps the focus while it is open, and adds no step to Back.

let openedBy = null;
const open = () => document.querySelector(".drawer:target");

function close() {
  location.replace("#closed");
  openedBy?.focus({ preventScroll: true });
}

addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.matches(".close")) return close();
  if (!link.closest(".drawer")) openedBy = link;
  location.replace(link.getAttribute("href"));
});

addEventListener("keydown", (event) => {
  const drawer = open();
  if (drawer && event.key === "Escape") close();
  if (!drawer || event.key !== "Tab") return;
  event.preventDefault();
  const stops = [...drawer.querySelectorAll("a[href]")];
  const at = stops.indexOf(document.activeElement);
  stops.at(event.shiftKey ? Math.max(at, 0) - 1 : (at + 1) % stops.length).focus();
});
