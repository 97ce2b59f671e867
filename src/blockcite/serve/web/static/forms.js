// Comforts for forms: one sending at a time, pasted lists, calendars, and dropped files.

// A double click sends a form once, and its second half presses nothing on the next page.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// Nor does a second Enter send it again while the first answer is on its way.
const sentAt = new WeakMap();
addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  if (event.timeStamp - sentAt.get(event.target) < 1000) event.preventDefault();
  else sentAt.set(event.target, event.timeStamp);
});

// A field of one line would run the lines of a pasted list together.
function widen(input) {
  const area = Object.assign(document.createElement("textarea"), {
    name: input.name, value: input.value, rows: 4, required: true, spellcheck: false,
  });
  area.setSelectionRange(input.selectionStart, input.selectionEnd);
  input.replaceWith(area);
  return area;
}
addEventListener("paste", (event) => {
  const pasted = event.clipboardData.getData("text").trim();
  if (!event.target.matches("form[method=post] input[name=text]") || !pasted.includes("\n")) return;
  event.preventDefault();
  const area = widen(event.target);
  area.setRangeText(pasted, area.selectionStart, area.selectionEnd, "end");
  area.focus();
});

// A calendar fills in the field beside it, which also takes a time or a block.
function showCalendars() {
  for (const picker of document.querySelectorAll(".picker")) picker.hidden = false;
}
showCalendars();
addEventListener("refreshed", showCalendars);
addEventListener("change", ({ target }) => {
  if (target.matches(".picker")) target.parentNode.querySelector("label input").value = target.value;
});

// What was typed outlives a change of language. An endpoint's URL is left out: it may hold a key.
const fields = () => document.querySelectorAll("main :is(input, select, textarea):not([type=hidden], [type=file], [name=url])");
const keyOf = ({ form, name, type, value }) => `${form.getAttribute("action")} ${name} ${type === "radio" ? value : ""}`;

document.getElementById("language").addEventListener("submit", () => {
  const typed = [...fields()].map((field) => [keyOf(field), [field.value, field.checked]]);
  const folds = [...document.querySelectorAll("details")].map((fold) => fold.open);
  sessionStorage.setItem("typed", JSON.stringify({ typed, folds }));
});
const kept = JSON.parse(sessionStorage.getItem("typed"));
sessionStorage.removeItem("typed");
if (kept) {
  const typed = new Map(kept.typed);
  for (const field of fields()) {
    if (!typed.has(keyOf(field))) continue;
    const [value, checked] = typed.get(keyOf(field));
    Object.assign(field.type === "text" && value.includes("\n") ? widen(field) : field, { value, checked });
  }
  document.querySelectorAll("details").forEach((fold, index) => (fold.open = kept.folds[index]));
}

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
    upload.classList.remove("hovered");
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const first = new DataTransfer();
    first.items.add(event.dataTransfer.files[0]);
    upload.elements.report.files = first.files;
    upload.requestSubmit();
  });
  upload.addEventListener("submit", (event) => {
    const fits = upload.elements.report.files[0].size <= upload.dataset.most;
    document.getElementById("too-large").hidden = fits;
    if (!fits) event.preventDefault();
  });
}
