// What can be done to a conversation: rename, export, delete.

import { address, request } from "./api.js";
import { place, ui } from "./page.js";

/** `changed` is called once the server has renamed or deleted it. */
export function showOptions(conversation, button, changed) {
  const path = `conversations/${conversation.id}/`;
  ui.exportMarkdown.href = address(`chat/${path}export.md`);
  ui.exportJson.href = address(`chat/${path}export.json`);
  ui.rename.onclick = () => {
    ui.newTitle.value = conversation.title;
    ask(ui.renameDialog, () => request("PATCH", `api/v1/${path}`, { title: ui.newTitle.value }), () => changed(false));
    ui.newTitle.select();
  };
  ui.remove.onclick = () => {
    ui.doomedTitle.textContent = conversation.title;
    ask(ui.removeDialog, () => request("DELETE", `api/v1/${path}`), () => changed(true));
  };
  ui.options.showPopover();
  place(ui.options, button);
  ui.rename.focus();
}

function ask(dialog, act, done) {
  const refusal = dialog.querySelector(".refusal");
  refusal.textContent = "";
  dialog.querySelector("[type=button]").onclick = () => dialog.close();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await act();
    } catch (error) {
      refusal.textContent = error.message;
      return;
    }
    dialog.close();
    done();
  };
  ui.options.hidePopover();
  dialog.showModal();
}

ui.exportMarkdown.onclick = ui.exportJson.onclick = () => ui.options.hidePopover();
