// One of the user's messages, with its answer.

import { approvalView, callView } from "./cards.js";
import { showCitations } from "./citations.js";
import { copyOnClick } from "./clipboard.js";
import { showFacts } from "./facts.js";
import { feedbackControls } from "./feedback.js";
import { fileChip } from "./files.js";
import { announce, complain } from "./notices.js";
import { agentNamed, build, config, leadToLogin, showText, ui, words } from "./page.js";
import { proseView } from "./prose.js";
import { fitToText, submitOnEnter } from "./typing.js";
import { stopRun, withdraw } from "./withdrawing.js";

// The others say what the model did not get.
const OWN_NOTICES = ["remembered", "login_required", "account_required", "handed_over"];

function accountOffer({ message, url }) {
  const view = build("accountOffer");
  view.text.textContent = message;
  view.connect.hidden = !url;
  if (url) view.connect.href = url;
  return view.root;
}

export class Turn {
  #view = build("turn");
  #parts = new Map();
  #keptFiles = [];
  #showFeedback = feedbackControls(this.#view);
  root = this.#view.root;

  /** `resend(turn, text, files)` replaces this turn and all after it, and `changed()` asks for news. */
  constructor(data, { resend, changed }) {
    const view = this.#view;
    this.changed = changed;
    showText(view.message, data.message);
    view.files.append(...data.attachments.map((file) => fileChip(file)));
    copyOnClick(view.copyMessage, () => data.message);
    copyOnClick(view.copyAnswer, () => this.data.answer);
    view.retry.onclick = view.tryAgain.onclick = () => resend(this, data.message, data.attachments);

    leadToLogin(view.login);
    view.manage.onclick = showFacts;
    view.stopWaiting.onclick = () => {
      ui.scroller.focus({ preventScroll: true }); // the button is about to go
      stopRun(this.data.run.id).then(changed, complain);
    };

    submitOnEnter(view.edited);
    view.edit.onclick = () => this.#setEditing(true);
    view.cancelEdit.onclick = () => this.#setEditing(false);
    view.editor.onkeydown = (event) => {
      if (event.key !== "Escape" || event.isComposing) return;
      event.preventDefault();
      this.#setEditing(false);
    };
    view.editor.onsubmit = (event) => {
      event.preventDefault();
      resend(this, view.edited.value, this.#keptFiles);
    };
    this.update(data);
  }

  /** Whether its run is the one that is answering. Another may be next, or have stepped aside. */
  get active() {
    return this.unfinished && !this.data.run.standing;
  }

  get unfinished() {
    return Boolean(this.data.run && !this.data.run.finished);
  }

  /** A run whose log has been purged is null. An active one gets its parts from its stream. */
  update(data) {
    this.data = data;
    const [view, run] = [this.#view, data.run];
    const agent = agentNamed(run?.agent);
    view.emoji.textContent = agent.emoji;
    view.agent.textContent = agent.label;
    view.answer.hidden = Boolean(run?.for_staff);
    view.actions.hidden = this.unfinished;
    this.root.classList.toggle("fixed", Boolean(run?.standing));
    this.showProgress(this.active ? run.status : run?.standing === "next" ? "next" : null, run?.delay);
    if (this.active) return;

    const keys = new Set(data.parts.map((part) => part.key));
    this.drop([...this.#parts.keys()].filter((key) => !keys.has(key)));
    data.parts.forEach((part, index) => {
      const [node, occupant] = [this.show(part), view.parts.children[index]];
      if (node !== occupant) occupant.before(node);
    });
    showCitations(view.sources, view.parts, data.citations ?? []);
    const told = Object.groupBy(run?.notices ?? [], ({ code }) => (OWN_NOTICES.includes(code) ? code : "omitted"));
    const text = (code) => told[code]?.map((notice) => notice.message).join("\n");
    const hasCard = data.parts.some((part) => part.type === "approval"); // which says that it was withdrawn
    view.stopped.hidden = run?.status !== "cancelled" || Boolean(run.standing && hasCard);
    view.silent.hidden = run?.status !== "succeeded" || Boolean(data.answer || run.standing || told.handed_over);
    showText(view.notices, text("omitted"));
    view.omitted.hidden = view.notices.hidden;
    showText(view.facts, text("remembered"));
    view.remembered.hidden = view.facts.hidden;
    view.loginText.textContent = text("login_required") ?? "";
    view.loginOffer.hidden = !(config.visitor && told.login_required);
    view.accountOffers.replaceChildren(...(told.account_required ?? []).map(accountOffer));
    view.error.hidden = !run?.error;
    view.errorText.textContent = run?.error?.message ?? "";
    view.copyAnswer.hidden = !data.answer;
    view.up.hidden = view.down.hidden = !run;
    view.log.hidden = !(run && config.logUrl);
    if (!view.log.hidden) view.log.href = config.logUrl.replace("RUN", run.id);
    if (run) this.#showFeedback(run);
  }

  showProgress(status, delay) {
    this.status = status;
    showText(this.#view.progress, delay?.message ?? words.progress[status]);
    this.#view.progress.dataset.status = delay ? "waiting" : status;
    this.#view.waiting.hidden = delay?.code !== "timer"; // the composer is free meanwhile, and shows no Stop
  }

  show(part) {
    const isNew = !this.#parts.has(part.key);
    if (isNew) this.#parts.set(part.key, this.#viewFor(part));
    const view = this.#parts.get(part.key);
    view.update(part);
    const call = this.#parts.get(part.call);
    call?.gate(part);
    if (isNew && call) call.root.after(view.root);
    else if (isNew) this.#view.parts.append(view.root);
    if (isNew && this.active && call) announce(view.root.ariaLabel);
    return view.root;
  }

  drop(keys) {
    for (const key of keys) {
      this.#parts.get(key)?.root.remove();
      this.#parts.delete(key);
    }
  }

  /** What a screen reader says once, at the end, in place of every piece as it comes. */
  get spoken() {
    const outcome = ":scope > :is(.aside, .notice):not([hidden]), .parts > .prose, .offers p";
    return [...this.#view.parts.parentNode.querySelectorAll(outcome)].map((node) => node.textContent).join("\n");
  }

  #viewFor({ type }) {
    if (type === "call") return callView();
    if (type !== "approval") return proseView(type);
    const decided = (part) => {
      if (this.#parts.has(part.key)) this.show(part);
      ui.scroller.focus({ preventScroll: true }); // the button that had the focus is gone
    };
    return approvalView(decided, () => withdraw(this.data.run.id, this.changed));
  }

  #setEditing(editing) {
    const view = this.#view;
    view.question.hidden = editing;
    view.editor.hidden = !editing;
    view.edited.value = this.data.message;
    this.#keep(editing ? this.data.attachments : []);
    fitToText(view.edited);
    (editing ? view.edited : view.edit).focus();
  }

  #keep(files) {
    this.#keptFiles = files;
    const remove = (file) => () => {
      this.#keep(files.filter((other) => other !== file));
      this.#view.edited.focus();
    };
    this.#view.editedFiles.replaceChildren(...files.map((file) => fileChip(file, remove(file))));
  }
}
