// Keeps a trigger's firings up to date. The HTML is the server's.
import { follow } from "./live.js";

const part = document.getElementById("steward-firings");
const told = (root) => root.textContent.replace(/\s+/g, "");

async function refresh() {
  const response = await fetch(location.href, { headers: { "Steward-Part": "1" } });
  if (!response.ok || response.redirected) throw new Error(String(response.status));
  const template = document.createElement("template");
  template.innerHTML = await response.text();
  // Someone may be selecting text, so it stays while it says the same.
  const fresh = template.content;
  const isBusy = fresh.getElementById("steward-lines").hasAttribute("data-busy");
  document.getElementById("steward-lines").toggleAttribute("data-busy", isBusy);
  if (told(fresh) === told(part)) return;
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  part.replaceChildren(fresh);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

follow(() => (part.querySelector("[data-busy]") ? 1000 : 5000), refresh);
