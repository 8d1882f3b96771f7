// What agents remember about the user: the list, with editing and deleting.

import { request } from "./api.js";
import { ask } from "./dialogs.js";
import { complain } from "./notices.js";
import { build, ui, words } from "./page.js";

export async function showFacts() {
  try {
    await draw();
    ui.factsRefusal.textContent = "";
    ui.factsDialog.showModal();
  } catch (error) {
    complain(error);
  }
}

async function draw() {
  const { results } = await request("GET", "api/v1/memories/?limit=500");
  ui.factList.replaceChildren(...results.map(row));
  ui.factsSaved.textContent = "";
  ui.noFacts.hidden = results.length > 0;
  ui.forgetAll.hidden = !results.length;
}

function row({ id, text }) {
  const view = build("fact");
  view.text.value = text;
  view.text.onchange = () => act(() => request("PATCH", `api/v1/memories/${id}/`, { text: view.text.value }).then(saved));
  view.text.oninput = () => (ui.factsRefusal.textContent = ui.factsSaved.textContent = "");
  view.text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    view.text.onchange();
  };
  // The second half of a double click would meet the next fact's button.
  view.forget.onclick = ({ detail }) => detail < 2 && act(() => request("DELETE", `api/v1/memories/${id}/`).then(draw));
  return view.root;
}

function saved() {
  ui.factsSaved.textContent = words.memorySaved;
}

async function act(change) {
  try {
    await change();
    ui.factsRefusal.textContent = "";
  } catch (error) {
    if (ui.factsDialog.open) ui.factsRefusal.textContent = error.message;
    else complain(error);
  }
}

ui.showFacts?.addEventListener("click", showFacts);
ui.closeFacts.onclick = () => ui.factsDialog.close();
ui.forgetAll.onclick = () => ask(ui.forgetDialog, () => request("DELETE", "api/v1/memories/").then(draw));
