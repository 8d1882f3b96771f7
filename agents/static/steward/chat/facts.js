// What agents remember about the user: the list, with editing and deleting.

import { request } from "./api.js";
import { announce, complain } from "./notices.js";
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
  ui.noFacts.hidden = results.length > 0;
  ui.forgetAll.hidden = !results.length;
}

function row({ id, text }) {
  const view = build("fact");
  view.text.value = text;
  view.text.onchange = () => act(() => request("PATCH", `api/v1/memories/${id}/`, { text: view.text.value }).then(saved));
  view.forget.onclick = () => act(() => request("DELETE", `api/v1/memories/${id}/`).then(draw));
  return view.root;
}

function saved() {
  announce(words.memorySaved);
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
ui.forgetAll.onclick = () => act(() => request("DELETE", "api/v1/memories/").then(draw));
