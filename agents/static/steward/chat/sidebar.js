// The list of conversations, by date, with search.

import { address, isUnknown, request } from "./api.js";
import { complain } from "./notices.js";
import { showOptions } from "./options.js";
import { agentNamed, build, config, element, fill, label, language, ui, words } from "./page.js";

const PAGE_SIZE = 40;
const DAY_MS = 24 * 3600 * 1000;

export class Sidebar {
  rows = [];
  #current = null;
  #next = null;
  #version = 0;

  /** `on` has `open(id)`, `changed(id, deleted)` and `listed()`. */
  constructor(on) {
    this.on = on;
    let typing;
    ui.search.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.refresh().catch(complain), 200);
    };
    ui.moreConversations.onclick = () => this.#load(this.#next, this.rows).catch(complain);
    openOnClick(ui.newChat, () => on.open(null));
  }

  set current(id) {
    this.#current = id;
    for (const link of ui.conversations.querySelectorAll("a")) {
      link.ariaCurrent = link.dataset.id === id ? "page" : null;
    }
  }

  refresh() {
    const limit = Math.min(Math.max(PAGE_SIZE, this.rows.length), 500);
    return this.#load(`?${new URLSearchParams({ search: ui.search.value, limit })}`, []);
  }

  async #load(query, kept) {
    const version = ++this.#version;
    const page = isUnknown() ? { results: [], next: null } : await request("GET", `api/v1/conversations/${query}`);
    if (version !== this.#version) return;
    // The bubble keeps to its own agent.
    const found = page.results.filter((row) => !config.framed || row.agent === config.agents[0].name);
    const rows = [...kept, ...found];
    const same = JSON.stringify(rows.map(looks)) === JSON.stringify(this.rows.map(looks));
    this.rows = rows;
    this.#next = page.next && new URL(page.next).search;
    ui.moreConversations.hidden = !page.next;
    const none = ui.search.value.trim() ? words.noMatches : words.noConversations;
    ui.noConversations.textContent = rows.length || page.next ? "" : none;
    if (!same) this.#draw();
    this.on.listed();
  }

  #draw() {
    const focused = ui.conversations.querySelector("li:focus-within a")?.dataset.id;
    const lists = new Map();
    for (const row of this.rows) {
      const name = period(row.updated_at);
      if (!lists.has(name)) lists.set(name, element("ul"));
      lists.get(name).append(this.#item(row));
    }
    ui.conversations.replaceChildren(...[...lists].flatMap(([name, list]) => [element("h2", name), list]));
    ui.conversations.querySelector(`[data-id="${focused}"]`)?.focus();
    this.current = this.#current;
  }

  #item(row) {
    const item = build("conversation");
    const title = row.title || words.newChat;
    item.emoji.textContent = agentNamed(row.agent).emoji;
    item.title.textContent = item.link.title = title;
    item.link.href = address(`c/${row.id}/`);
    item.link.dataset.id = row.id;
    openOnClick(item.link, () => this.on.open(row.id));
    label(item.options, fill(words.optionsFor, title));
    item.options.onclick = () => showOptions(row, item.options, (deleted) => this.on.changed(row.id, deleted));
    return item.root;
  }
}

function looks(row) {
  return [row.id, row.title, row.agent, period(row.updated_at)];
}

/** A click with a modifier key is left to the browser, which opens a tab. */
function openOnClick(link, open) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    open();
  };
}

function period(time) {
  const days = Math.round((new Date().setHours(0, 0, 0, 0) - new Date(time).setHours(0, 0, 0, 0)) / DAY_MS);
  if (days > 30) return new Date(time).toLocaleDateString(language, { month: "long", year: "numeric" });
  return words.days[days < 1 ? "today" : days < 2 ? "yesterday" : days <= 7 ? "week" : "month"];
}
