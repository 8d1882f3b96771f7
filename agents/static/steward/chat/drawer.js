// Showing and hiding the sidebar: a column on a wide screen, a drawer over the page on a narrow one.

import { recall, remember } from "./memory.js";
import { ui } from "./page.js";

const narrow = matchMedia("(max-width: 52rem)");

function show(open) {
  document.body.classList.toggle("sidebar-open", open);
  document.body.classList.toggle("sidebar-closed", !open);
  ui.main.inert = open && narrow.matches;
}

function toggle(open) {
  if (!narrow.matches) remember("sidebar", open);
  show(open);
  (open ? ui.hideSidebar : ui.showSidebar).focus();
}

export function drawerIsOpen() {
  return ui.main.inert;
}

export function resetDrawer() {
  show(!narrow.matches && (recall("sidebar") ?? true));
}

export function closeDrawer() {
  toggle(false);
}

ui.showSidebar.onclick = () => toggle(true);
ui.hideSidebar.onclick = ui.scrim.onclick = closeDrawer;
narrow.onchange = resetDrawer;
