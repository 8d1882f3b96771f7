// The message being written. Each conversation has its own draft, kept until the server has accepted it.
// From Send until then, the draft's `sent` holds the message and its idempotency key, in case the page goes away.

import { newKey, request } from "./api.js";
import { discard, fileChip, onFiles, upload } from "./files.js";
import { onOtherTab, recall, remember } from "./memory.js";
import { clearComplaint, complain } from "./notices.js";
import { config, ui, words } from "./page.js";
import { fitToText, onTouchScreen, submitOnEnter } from "./typing.js";

export class Composer {
  #drafts = new Map();
  #draft;
  #busy = false;
  #sending = false;

  /**
   * `send(text, fileIds, key)` resolves to the key of the conversation that took the message, or throws.
   * `arrived(conversation)` is called if the open draft turns out to have been sent already.
   */
  constructor({ send, stop, arrived }) {
    this.send = send;
    this.arrived = arrived;
    onOtherTab((name, stored) => {
      const draft = [...this.#drafts.values()].find(({ key }) => name === `draft:${key}`);
      if (draft && stored?.sent?.text === draft.text) draft.sent = stored.sent;
      else if (draft && !stored?.sent) this.#checkSent(draft);
    });
    submitOnEnter(ui.input);
    addEventListener("focus", () => config.framed && document.activeElement === document.body && this.focus());
    addEventListener("resize", () => fitToText(ui.input));
    ui.input.addEventListener("input", () => {
      this.#draft.text = ui.input.value;
      if (!ui.input.value && !this.#sending) this.#draft.sent = null; // the same words would now be a new message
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
    this.#checkSent(this.#draft);
  }

  set busy(busy) {
    this.#busy = busy;
    this.#showButtons();
  }

  focus() {
    // A bubble that reopens on a new page leaves the focus with that page.
    if (!onTouchScreen && (!config.framed || document.hasFocus())) ui.input.focus();
  }

  /** Send a starter prompt. What was typed before is not overwritten: the starter joins it, unsent. */
  start(prompt) {
    if (this.#sending) return;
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
    const [text, files] = [draft.text, draft.files.map((file) => file.id)];
    if (this.#sending || !(text.trim() || files.length)) return;
    if (!files.every(Boolean)) return complain(words.stillUploading);
    const again = draft.sent?.text === text && draft.sent.files.join() === files.join();
    const sent = (draft.sent = again ? draft.sent : { text, files, key: newKey() });
    this.#save(draft);
    this.#sending = true;
    this.#showButtons();
    const failure = await this.send(text, files, sent.key).then(
      (conversation) => this.#accept(draft, sent, conversation),
      (error) => error,
    );
    this.#sending = false;
    this.#showButtons();
    if (failure?.code === "idempotency_conflict") this.#checkSent(draft); // it has gone to another agent
    else if (failure) complain(failure);
  }

  async #checkSent(draft) {
    const { sent } = draft;
    if (!sent || this.#sending) return;
    const found = await request("GET", `chat/sent/${sent.key}/`).catch(() => null); // sending again is safe
    if (!found?.arrived || draft.sent !== sent || this.#sending) return;
    this.#accept(draft, sent, found.conversation ?? draft.key);
    if (found.conversation && draft === this.#draft) this.arrived(found.conversation);
  }

  /** What was added while the message travelled is the start of the next one. */
  #accept(draft, { text, files }, conversation) {
    const typed = draft.text.startsWith(text) ? draft.text.slice(text.length) : draft.text;
    const added = draft.files.filter((file) => file.id && !files.includes(file.id));
    draft.files.length = 0;
    Object.assign(draft, { text: "", sent: null });
    this.#changed(draft);
    if (!typed && !added.length) return;
    const next = this.#draftOf(conversation);
    next.text += typed;
    next.files.push(...added);
    this.#changed(next);
  }

  #save({ key, text, files, sent }) {
    const stored = files.filter((file) => file.id);
    remember(`draft:${key}`, text || stored.length ? { text, files: stored, sent } : null);
  }

  #changed(draft) {
    this.#save(draft);
    if (draft !== this.#draft) return;
    if (ui.input.value !== draft.text) ui.input.value = draft.text;
    fitToText(ui.input);
    const remove = (file) => () => {
      draft.files.splice(draft.files.indexOf(file), 1);
      if (!this.#sending) discard(file); // or the message that is on its way would lose it
      this.#changed(draft);
      this.focus();
    };
    ui.files.replaceChildren(...draft.files.map((file) => fileChip(file, remove(file))));
    this.#showButtons();
  }

  #showButtons() {
    ui.stop.hidden = !this.#busy;
    ui.send.disabled = this.#sending || !(this.#draft?.text.trim() || this.#draft?.files.length);
  }
}
