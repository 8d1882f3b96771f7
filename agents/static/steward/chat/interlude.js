// A turn that answers no message: a reply by staff, news of a hand-over, or the outcome of what was pending.

import { callView } from "./cards.js";
import { showCitations } from "./citations.js";
import { agentNamed, build, fill, words } from "./page.js";
import { proseView } from "./prose.js";

export class Interlude {
  active = false;
  unfinished = false;

  constructor(data) {
    this.data = data;
    const view = build(data.event ? "event" : "interlude");
    this.root = view.root;
    if (data.event) {
      view.text.textContent = fill(words.events[data.event.event], data.event.name);
      return;
    }
    const agent = agentNamed(data.agent ?? undefined);
    view.emoji.textContent = data.author ? [...data.author][0].toUpperCase() : agent.emoji;
    view.name.textContent = data.author ?? agent.label;
    view.role.hidden = !data.author;
    for (const part of data.parts) {
      const shown = part.type === "call" ? callView() : proseView(part.type);
      shown.update(part);
      view.parts.append(shown.root);
    }
    showCitations(view.sources, view.parts, data.citations);
  }

  update() {} // it never changes

  get spoken() {
    return this.root.innerText;
  }
}
