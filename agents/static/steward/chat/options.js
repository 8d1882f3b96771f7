// What can be done to a conversation: rename, export, delete.

import { linkTo, request } from "./api.js";
import { ask } from "./dialogs.js";
import { place, ui } from "./page.js";
import { deleteConversation } from "./withdrawing.js";

/** `changed` is called once the server has renamed or deleted it. */
export function showOptions(conversation, button, changed) {
  const path = `conversations/${conversation.id}/`;
  linkTo(ui.exportMarkdown, `chat/${path}export.md`, "conversation.md");
  linkTo(ui.exportJson, `chat/${path}export.json`, "conversation.json");
  ui.rename.onclick = () => {
    ui.newTitle.value = conversation.title;
    ask(ui.renameDialog, () => request("PATCH", `api/v1/${path}`, { title: ui.newTitle.value }), () => changed(false));
    ui.newTitle.select();
  };
  ui.remove.onclick = () => deleteConversation(conversation, () => changed(true));
  ui.options.showPopover();
  place(ui.options, button);
  ui.rename.focus();
}

// Before the item acts, so that a dialog gives the focus back to the button.
ui.options.addEventListener("click", () => ui.options.hidePopover(), { capture: true });
