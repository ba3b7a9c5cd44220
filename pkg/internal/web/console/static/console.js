"use strict";

// Countdowns start from the time left on the database's clock, so a wrong clock here does not matter.
const ends = new WeakMap();

function clock(ms) {
  const s = Math.ceil(ms / 1000);
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  if (s >= 86400) return `${Math.floor(s / 86400)}d ${two((s % 86400) / 3600)}h`;
  if (s >= 3600) return `${Math.floor(s / 3600)}:${two((s % 3600) / 60)}:${two(s % 60)}`;
  return `${two(s / 60)}:${two(s % 60)}`;
}

function tick() {
  for (const el of document.querySelectorAll("[data-remaining]")) {
    if (!ends.has(el)) ends.set(el, Date.now() + Number(el.dataset.remaining));
    const left = ends.get(el) - Date.now();
    const text = left > 0 ? clock(left) : "due";
    if (el.textContent !== text) el.textContent = text;
    el.classList.toggle("soon", left < 60000);
  }
}

// Parts marked data-live follow the server, unless the focus is inside them.
async function refresh() {
  const parts = [...document.querySelectorAll("[data-live]")];
  if (document.hidden || parts.length === 0) return;
  let fresh;
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(9000) });
    if (reply.redirected) return location.reload();
    if (reply.ok) fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    // The notice below says so.
  }
  document.getElementById("stale").hidden = Boolean(fresh);
  if (!fresh) return;
  // An order in a new status offers other actions.
  const status = (page) => page.querySelector("[data-status]")?.dataset.status;
  if (status(fresh) !== status(document)) return location.reload();
  for (const part of [...parts, document.getElementById("nav"), document.getElementById("paused")]) {
    const next = fresh.getElementById(part.id);
    if (next && !part.contains(document.activeElement)) part.replaceChildren(...next.childNodes);
  }
  tick();
}

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

tick();
setInterval(tick, 250);
setInterval(refresh, 10000);
