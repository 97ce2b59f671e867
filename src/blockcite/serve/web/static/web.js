// Comforts only: every page works without this file.
"use strict";

// A running task's page takes its live parts from a fresh copy, which the server has escaped.
async function follow() {
  const shown = new Map();
  for (const part of document.querySelectorAll("[data-live]")) shown.set(part.id, part.outerHTML);
  while (document.querySelector("[data-running]")) {
    const reply = await fetch(location.pathname, { redirect: "manual" }).catch(() => null);
    if (!reply?.ok) return location.replace(location.pathname);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const part of fresh.querySelectorAll("[data-live]")) {
      if (shown.get(part.id) === part.outerHTML) continue; // which keeps focus, and typed text
      shown.set(part.id, part.outerHTML);
      document.getElementById(part.id).replaceWith(part);
    }
    await new Promise((wake) => setTimeout(wake, 300));
  }
}
follow();

// Closing a drawer puts the focus back on the value that opened it.
let openedBy = null;
function closeDrawer() {
  location.replace("#closed");
  openedBy?.focus({ preventScroll: true });
}
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && document.querySelector(".drawer:target")) closeDrawer();
});
addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link?.matches(".close")) {
    event.preventDefault();
    closeDrawer();
  } else if (link && !link.closest(".drawer")) {
    openedBy = link;
  }
});

// A file that is dropped anywhere on the first page is verified at once.
const upload = document.getElementById("upload");
if (upload) {
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    upload.classList.add("hovered");
  });
  addEventListener("dragleave", () => upload.classList.remove("hovered"));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    upload.elements.report.files = event.dataTransfer.files;
    upload.requestSubmit();
  });
}
