// Keeps one empty row at the end of a case's lists, and a running report up to date.

const POLL_MS = 1000;

for (const list of document.querySelectorAll(".se-rows")) {
  const empty = list.lastElementChild.cloneNode(true);
  list.addEventListener("input", (event) => {
    if (list.lastElementChild.contains(event.target)) list.append(empty.cloneNode(true));
  });
  list.addEventListener("click", (event) => {
    const row = event.target.closest("button")?.parentElement;
    row?.nextElementSibling.querySelector("select").focus();
    row?.remove();
  });
}

const report = () => document.getElementById("steward-report");
const chosen = new Map(); // the cases that the reader opened or closed

document.addEventListener("click", (event) => {
  const details = event.target.closest(".se-case > summary")?.parentElement;
  if (details) chosen.set(details.id, !details.open);
});

function show(fresh) {
  if (fresh.textContent === report().textContent) return;
  for (const details of fresh.querySelectorAll(".se-case")) details.open = chosen.get(details.id) ?? details.open;
  const holder = document.activeElement.closest("#steward-report [id]")?.id;
  report().replaceWith(fresh);
  const again = holder && document.getElementById(holder);
  if (again) (again.querySelector("summary") ?? again).focus({ preventScroll: true });
}

while (report()?.hasAttribute("data-running")) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  // A server that is restarting is simply asked again.
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (!response || response.status >= 500) continue;
  const page = new DOMParser().parseFromString(await response.text().catch(() => ""), "text/html");
  const fresh = page.getElementById("steward-report");
  if (!fresh) {
    location.reload(); // signed out, or the test run was deleted
    break;
  }
  show(fresh);
}
