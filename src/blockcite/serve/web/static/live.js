// While work runs, a page takes its live parts from a fresh copy, which the server has escaped.
// Like every script here it is a comfort: the pages work without it.

const shown = new Map();
for (const part of document.querySelectorAll("[data-live]")) shown.set(part.id, part.outerHTML);

const polling = () => [...document.querySelectorAll("[data-polls]")].at(-1);

while (polling()) {
  const source = polling().dataset.polls;
  const reply = await fetch(source, { redirect: "manual" }).catch(() => null);
  document.getElementById("unreachable").hidden = Boolean(reply);
  if (reply?.type === "opaqueredirect") location.replace(source); // a job that is done
  if (reply && !reply.ok) break;
  const fresh = new DOMParser().parseFromString(reply ? await reply.text() : "", "text/html");
  for (const part of fresh.querySelectorAll("[data-live]")) {
    if (shown.get(part.id) === part.outerHTML) continue; // which keeps focus, and typed text
    shown.set(part.id, part.outerHTML);
    document.getElementById(part.id)?.replaceWith(part);
    dispatchEvent(new Event("refreshed"));
  }
  const isWatched = document.querySelector("[data-running]");
  await new Promise((wake) => setTimeout(wake, isWatched ? 300 : 1000));
}
