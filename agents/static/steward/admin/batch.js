// Follows a bulk run until its last row has finished. The HTML is the server's.
import { follow, get } from "./live.js";

const current = () => document.getElementById("steward-progress");

function show(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const focused = document.activeElement;
  const scrolled = document.getElementById("steward-results").scrollLeft;
  // Someone may be typing a reason into a row that still waits.
  for (const row of template.content.querySelectorAll("[data-keep]")) {
    const old = document.getElementById(row.id);
    if (old?.dataset.keep !== row.dataset.keep) continue;
    old.lastElementChild.colSpan = row.lastElementChild.colSpan;
    row.replaceWith(old);
  }
  for (const box of current().querySelectorAll("[name=run]:checked")) {
    template.content.getElementById(box.id)?.setAttribute("checked", "");
  }
  current().replaceWith(template.content);
  document.getElementById("steward-results").scrollLeft = scrolled;
  (focused?.isConnected ? focused : document.getElementById(focused?.id))?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await get(`?seen=${current().dataset.state}`);
  if (response.status === 200) show(await response.text());
}

follow(() => Number(current().dataset.live), refresh);
