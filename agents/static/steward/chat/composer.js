// The message being written. Each conversation has its own draft, kept until the server has accepted it.

import { fileChip, onFiles, upload } from "./files.js";
import { recall, remember } from "./memory.js";
import { clearComplaint, complain } from "./notices.js";
import { config, ui, words } from "./page.js";
import { fitToText, onTouchScreen, submitOnEnter } from "./typing.js";

export class Composer {
  #drafts = new Map();
  #draft;
  #busy = false;
  #sending = false;

  /** `send(text, fileIds)` resolves to the key of the conversation that took the message, or throws. */
  constructor({ send, stop }) {
    this.send = send;
    submitOnEnter(ui.input);
    addEventListener("focus", () => config.framed && document.activeElement === document.body && this.focus());
    addEventListener("resize", () => fitToText(ui.input));
    ui.input.addEventListener("input", () => {
      this.#draft.text = ui.input.value;
      this.#save(this.#draft);
      this.#showButtons();
    });
    ui.composer.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    ui.stop.onclick = () => {
      stop();
      this.focus();
    };
    onFiles((files) => {
      const draft = this.#draft;
      clearComplaint();
      for (const file of files) upload(file, draft.files, () => this.#changed(draft));
      this.focus();
    });
  }

  open(key) {
    const typedEarly = this.#draft ? "" : ui.input.value; // before the scripts had loaded
    this.#draft = this.#draftOf(key);
    if (typedEarly) this.#draft.text = typedEarly;
    this.#changed(this.#draft);
  }

  set busy(busy) {
    this.#busy = busy;
    if (!busy) clearComplaint(words.busy);
    this.#showButtons();
  }

  focus() {
    // A bubble that reopens on a new page leaves the focus with that page.
    if (!onTouchScreen && (!config.framed || document.hasFocus())) ui.input.focus();
  }

  /** Send a starter prompt. What was typed before is not overwritten: the starter joins it, unsent. */
  start(prompt) {
    const typed = this.#draft.text.trim();
    this.#draft.text = typed ? `${typed}\n${prompt}` : prompt;
    this.#changed(this.#draft);
    this.focus();
    if (!typed) this.#submit();
  }

  #draftOf(key) {
    if (!this.#drafts.has(key)) this.#drafts.set(key, { key, text: "", files: [], ...recall(`draft:${key}`) });
    return this.#drafts.get(key);
  }

  async #submit() {
    const draft = this.#draft;
    const [text, files] = [draft.text, [...draft.files]];
    if (this.#sending || !(text.trim() || files.length)) return;
    if (this.#busy) return complain(words.busy);
    if (files.some((file) => !file.id)) return complain(words.stillUploading);
    this.#sending = true;
    this.#showButtons();
    try {
      const next = this.#draftOf(await this.send(text, files.map((file) => file.id)));
      // What was added while the message travelled is the start of the next one.
      const typed = draft.text.startsWith(text) ? draft.text.slice(text.length) : draft.text;
      const added = draft.files.splice(0).filter((file) => !files.includes(file));
      draft.text = "";
      next.text += typed;
      next.files.push(...added.filter((file) => file.id));
      this.#changed(draft);
      this.#changed(next);
    } catch (error) {
      complain(error);
    }
    this.#sending = false;
    this.#showButtons();
  }

  #save({ key, text, files }) {
    const stored = files.filter((file) => file.id);
    remember(`draft:${key}`, text || stored.length ? { text, files: stored } : null);
  }

  #changed(draft) {
    this.#save(draft);
    if (draft !== this.#draft) return;
    if (ui.input.value !== draft.text) ui.input.value = draft.text;
    fitToText(ui.input);
    const remove = (file) => () => {
      draft.files.splice(draft.files.indexOf(file), 1);
      this.#changed(draft);
      this.focus();
    };
    ui.files.replaceChildren(...draft.files.map((file) => fileChip(file, remove(file))));
    this.#showButtons();
  }

  #showButtons() {
    ui.send.hidden = this.#busy;
    ui.stop.hidden = !this.#busy;
    ui.send.disabled = this.#sending || !(this.#draft?.text.trim() || this.#draft?.files.length);
  }
}
