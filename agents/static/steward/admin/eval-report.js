// Follows a test run until it ends. The HTML is the server's.
import { follow, get } from "./live.js";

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

async function refresh() {
  const page = new DOMParser().parseFromString(await (await get(location.href)).text(), "text/html");
  show(page.getElementById("steward-report"));
}

follow(() => "running" in report().dataset && 1000, refresh);
