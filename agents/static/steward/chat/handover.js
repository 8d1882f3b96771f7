// Asking for a person, and what the page says while the conversation waits for one.

import { request } from "./api.js";
import { clearComplaint, complain } from "./notices.js";
import { fill, ui, words } from "./page.js";

export class Handover {
  #held = "";
  #acting = false;

  /** `conversation()` gives the open one's id, after beginning one if need be. `changed(id)` asks for news. */
  constructor({ conversation, changed }) {
    const act = (method, path, body) => async (event) => {
      event.preventDefault();
      if (this.#acting) return;
      this.#acting = true;
      try {
        const id = await conversation();
        await request(method, `api/v1/conversations/${id}/${path}/`, body?.()).finally(() => changed(id));
        clearComplaint();
      } catch (error) {
        complain(error);
      }
      this.#acting = false;
    };
    ui.askPerson.onclick = act("POST", "handover");
    ui.backToAgent.onclick = act("DELETE", "handover");
    ui.addressForm.onsubmit = act("POST", "address", () => ({ email: ui.address.value }));
  }

  set state({ held = "", email = "" }) {
    this.#held = held;
    const overdue = held === "overdue";
    ui.held.hidden = !(held in words.held);
    ui.heldText.textContent = overdue && email ? fill(words.held.willWrite, email) : (words.held[held] ?? "");
    ui.addressForm.hidden = !overdue || Boolean(email);
  }

  showFor(agent) {
    ui.askPerson.hidden = !agent?.has_staff || Boolean(this.#held);
    if (agent) ui.input.placeholder = this.#held ? words.writeToStaff : fill(words.placeholder, agent.label);
  }
}
