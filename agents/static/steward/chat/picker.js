// Choosing the agent that gets the next message, and its welcome.

import { recall, remember } from "./memory.js";
import { build, config, element, place, showText, ui } from "./page.js";

export class Picker {
  #buttons = new Map();

  constructor({ start, picked, chosen }) {
    Object.assign(this, { start, chosen });
    for (const agent of config.agents) {
      const option = build("agent");
      option.emoji.textContent = agent.emoji;
      option.label.textContent = agent.label;
      showText(option.description, agent.description);
      option.root.onclick = () => {
        remember("agent", agent.name);
        this.choose(agent.name);
        ui.agents.hidePopover();
        picked();
      };
      this.#buttons.set(agent, option.root);
    }
    ui.agents.append(...this.#buttons.values());
    ui.picker.hidden = !config.agents.length;
    ui.picker.onclick = (event) => {
      event.preventDefault();
      if (!ui.agents.togglePopover()) return;
      place(ui.agents, ui.picker);
      this.#buttons.get(this.agent).focus();
    };
  }

  /** Without a name, or with one that is not on offer: the agent chosen last, else the first. */
  choose(name) {
    const named = (wanted) => config.agents.find((agent) => agent.name === wanted);
    const agent = (this.agent = named(name) ?? named(recall("agent")) ?? config.agents[0]);
    if (!agent) return;
    for (const [offered, button] of this.#buttons) button.ariaPressed = offered === agent;
    ui.pickedEmoji.textContent = ui.welcomeEmoji.textContent = agent.emoji;
    ui.pickedLabel.textContent = ui.welcomeLabel.textContent = agent.label;
    ui.demo.hidden = !agent.demo;
    showText(ui.welcomeDescription, agent.greeting || agent.description);
    // Only for buttons, which get a matching ink. As text it might not be readable in both themes.
    document.body.style.setProperty("--brand", config.framed ? agent.colour : "");
    document.body.style.setProperty("--on-brand", config.framed && agent.colour ? agent.ink : "");
    this.chosen();
    const starter = (text) => element("button", text, { dir: "auto", onclick: () => this.start(text) });
    ui.starters.replaceChildren(...agent.starters.map(starter));
  }
}
