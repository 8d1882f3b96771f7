// The open conversation: its turns, in pages, and the stream of the run that is answering.

import { listen, request } from "./api.js";
import { bubble } from "./host.js";
import { Interlude } from "./interlude.js";
import { announce, complain } from "./notices.js";
import { ui, words } from "./page.js";
import { followLatest, keepPlace } from "./scrolling.js";
import { Turn } from "./turn.js";

const MAX_PAUSE_MS = 8000;
// How often to ask whether something has changed: while news is expected, and otherwise.
const EXPECTANT_MS = 1500;
const IDLE_MS = 10_000;

export class Thread {
  turns = [];
  #earlier = null;
  #source = null;
  #retry = null;
  #watch = null;
  #failures = 0;
  #version = 0; // a reply to an older request is stale
  #nearTop = new IntersectionObserver(([entry]) => entry.isIntersecting && this.#loadEarlier());

  /** `on` has `loaded(conversation)`, `moved()`, `answered()`, `gone()` and `resend(turn, text, files)`. */
  constructor(id, on) {
    this.id = id;
    this.on = { ...on, changed: () => this.sync() };
    ui.turns.replaceChildren();
    ui.earlier.hidden = true;
    ui.earlier.onclick = () => this.#loadEarlier();
    this.#nearTop.observe(ui.earlier);
    followLatest();
  }

  get activeTurn() {
    return this.turns.findLast((turn) => turn.active);
  }

  /** Whether this turn or a later one may have changed something, counting those that the page has not seen. */
  async actedSince({ data: { id } }) {
    const latest = await request("GET", `chat/conversations/${this.id}/turns/`);
    // Once the log is purged, nothing tells a call that acted from one that only read.
    const acted = ({ run, parts }) => (run ? run.acted : parts.some((part) => part.type === "call"));
    return [...this.turns.map((turn) => turn.data), ...latest.turns].some((turn) => turn.id >= id && acted(turn));
  }

  close() {
    this.pause();
    this.#nearTop.disconnect();
  }

  pause() {
    this.#version++;
    this.#source?.close();
    clearTimeout(this.#retry);
    clearTimeout(this.#watch);
  }

  /** Catch up with the server, whatever happened meanwhile, and follow the run if one is under way. */
  async sync() {
    if (!this.id) return;
    this.pause();
    const version = this.#version;
    const path = `chat/conversations/${this.id}/turns/${bubble.closed ? "?unseen=true" : ""}`;
    const page = await request("GET", path).catch((error) => error);
    if (version !== this.#version) return;
    if (page instanceof Error) return this.#failed(page);
    const [awaited, before] = [this.activeTurn, this.turns];
    this.#merge(page);
    this.on.loaded(page);
    this.on.moved();
    if (this.activeTurn) this.#follow(this.activeTurn);
    else if (awaited) this.#answered(this.turns.at(-1));
    const news = this.turns.filter((turn) => turn instanceof Interlude && !before.includes(turn));
    if (before.length && news.length) announce(news.map((turn) => turn.spoken).join("\n"));
    this.#watchFor(page, EXPECTANT_MS); // a hand-over follows its run by a moment
  }

  /** Staff, an outcome or another device can add to the conversation at any time. */
  #watchFor(page, pause = page.held || page.has_line ? EXPECTANT_MS : IDLE_MS) {
    const version = this.#version;
    const look = async () => {
      const now = await request("GET", `chat/conversations/${this.id}/stamp/`).catch((error) => error);
      if (version !== this.#version) return;
      if (now.status === 404 || (now.stamp && now.stamp !== page.stamp)) this.sync();
      else if (now.status !== 401) this.#watchFor(page);
    };
    if (!document.hidden) this.#watch = setTimeout(look, pause);
  }

  #viewOf(data) {
    return data.kind === "question" ? new Turn(data, this.on) : new Interlude(data);
  }

  #failed(error) {
    if (error.status === 404) return this.on.gone();
    if (!this.activeTurn || error.status === 401) complain(error);
    if (error.status !== 401) this.#reconnect();
  }

  #reconnect() {
    this.pause();
    this.activeTurn?.showProgress("reconnecting");
    this.#retry = setTimeout(() => this.sync(), Math.min(500 * 2 ** this.#failures++, MAX_PAUSE_MS));
  }

  #merge({ turns, earlier }) {
    const known = new Map(this.turns.map((turn) => [turn.data.id, turn]));
    // Earlier pages that are on show stay, if the latest one still joins on to them.
    const joint = this.turns.indexOf(known.get(turns[0]?.id));
    if (joint <= 0) this.#setEarlier(earlier);
    const latest = turns.map((data) => {
      const turn = known.get(data.id);
      if (!turn || turn.data.created_at !== data.created_at) return this.#viewOf(data);
      if (turn.active || JSON.stringify(turn.data) !== JSON.stringify(data)) turn.update(data);
      return turn;
    });
    const shown = [...this.turns.slice(0, Math.max(joint, 0)), ...latest];
    for (const turn of this.turns) if (!shown.includes(turn)) turn.root.remove();
    shown.forEach((turn, index) => {
      if (!turn.root.isConnected) ui.turns.insertBefore(turn.root, ui.turns.children[index] ?? null);
    });
    this.turns = shown;
  }

  #setEarlier(position) {
    this.#earlier = position;
    ui.earlier.hidden = position === null;
  }

  async #loadEarlier() {
    const [before, first] = [this.#earlier, this.turns[0]];
    if (before === null) return;
    const page = await request("GET", `chat/conversations/${this.id}/turns/?before=${before}`).catch(complain);
    if (!page || before !== this.#earlier || !first.root.isConnected) return;
    const turns = page.turns.map((data) => this.#viewOf(data));
    this.turns.unshift(...turns);
    keepPlace(() => {
      ui.turns.prepend(...turns.map((turn) => turn.root));
      this.#setEarlier(page.earlier);
    });
  }

  #follow(turn) {
    const handlers = {
      part: (part) => turn.show(part),
      drop: ({ keys }) => turn.drop(keys),
      status: ({ status, delay }) => {
        this.#failures = 0;
        turn.showProgress(status, delay);
        if (delay) announce(delay.message);
        this.on.moved();
      },
      done: ({ turn: stored }) => {
        this.#source.close();
        // A hand-over, a message that was next or an outcome may have followed.
        const isQuiet = stored && !stored.run?.notices.length && stored.run?.status === "succeeded";
        if (!isQuiet || this.turns.some((other) => other !== turn && other.unfinished)) this.sync();
        if (!stored) return;
        turn.update(stored);
        this.on.moved();
        this.#answered(turn);
      },
    };
    this.#source = listen(`chat/runs/${turn.data.run.id}/changes/`, handlers, () => this.#reconnect());
    announce(words.progress[turn.status]);
  }

  #answered(turn) {
    if (turn) announce(turn.spoken);
    this.on.answered();
  }
}
