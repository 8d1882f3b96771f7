// Posts the agent form as it is now with a message, then follows the run's events.

const part = (root, name) => root.querySelector(`[data-part="${name}"]`);
const pretty = (value) => JSON.stringify(value, null, 2) ?? "";

export class Playground {
  history = []; // pairs of a message and its answer
  run = null; // the address of the run that is under way

  constructor(panel, form) {
    Object.assign(this, { panel, form, text: panel.dataset });
    this.input = part(panel, "composer").elements.message;
    part(panel, "composer").addEventListener("submit", (event) => {
      event.preventDefault();
      if (!part(panel, "send").disabled) this.send();
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.input.form.requestSubmit();
    });
    part(panel, "stop").addEventListener("click", () => this.run && this.post(`${this.run}cancel/`));
    part(panel, "clear").addEventListener("click", () => {
      this.history = [];
      part(panel, "transcript").replaceChildren();
      this.setBusy(false);
      this.input.focus();
    });
    const preview = () => {
      clearTimeout(this.timer);
      if (part(panel, "prompt-box").open) this.timer = setTimeout(() => this.submitForm({}), 300);
    };
    part(panel, "prompt-box").addEventListener("toggle", preview);
    form.addEventListener("input", preview);
  }

  // The reply, or null once the problem has been shown.
  async post(url, body) {
    let reply;
    try {
      const headers = { "X-CSRFToken": this.form.elements.csrfmiddlewaretoken.value };
      reply = await (await fetch(url, { method: "POST", headers, body })).json();
    } catch {
      reply = { problems: [this.text.unreachable] };
    }
    const problems = reply.problems ?? (reply.error && !reply.id ? [reply.error.message] : []);
    part(this.panel, "problems").textContent = problems.join("\n");
    return problems.length ? null : reply;
  }

  async submitForm(extra) {
    const body = new URLSearchParams(new FormData(this.form));
    for (const [name, value] of Object.entries(extra)) body.set(name, value);
    const reply = await this.post(this.text.url, body);
    if (reply) part(this.panel, "prompt").textContent = reply.prompt || this.text.noPrompt;
    return reply;
  }

  setBusy(busy) {
    part(this.panel, "send").disabled = busy;
    part(this.panel, "stop").hidden = !busy;
    part(this.panel, "clear").hidden = busy || !part(this.panel, "transcript").children.length;
  }

  async send() {
    const message = this.input.value;
    clearTimeout(this.timer);
    this.setBusy(true);
    const data = this.input.form.elements.data?.value ?? "";
    const reply = await this.submitForm({ message, data, history: JSON.stringify(this.history) });
    if (reply) {
      this.run = reply.run;
      this.input.value = "";
      const run = await new Exchange(this, message, reply).follow();
      if (run?.status === "succeeded") this.history.push([message, run.answer]);
      else this.input.value ||= message;
      this.run = null;
    }
    this.setBusy(false);
  }

  copy(name) {
    return part(this.panel, name).content.firstElementChild.cloneNode(true);
  }
}

class Exchange {
  calls = new Map();
  answer = null; // the paragraph that text is streaming into

  constructor(playground, message, links) {
    Object.assign(this, { playground, links, text: playground.text });
    const element = playground.copy("exchange");
    element.querySelector(".steward-question").textContent = message;
    if (links.log) Object.assign(element.querySelector("a"), { href: links.log, hidden: false });
    this.reply = element.querySelector(".steward-reply");
    this.status = part(element, "status");
    this.transcript = part(playground.panel, "transcript");
    this.transcript.append(element);
    this.transcript.scrollTop = this.transcript.scrollHeight;
  }

  // Resolves with the finished run, or null if the stream is lost for good.
  follow() {
    const source = new EventSource(`${this.links.run}events/`);
    return new Promise((resolve) => {
      for (const type of ["status", "text", "reset", "tool_call", "tool_result", "approval", "done"]) {
        source.addEventListener(type, (event) => {
          const box = this.transcript;
          const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
          const data = JSON.parse(event.data);
          this[`on_${type}`](data);
          if (atEnd) box.scrollTop = box.scrollHeight;
          if (type !== "done") return;
          source.close();
          resolve(data);
        });
      }
      source.addEventListener("error", () => {
        if (source.readyState !== EventSource.CLOSED) return; // it reconnects by itself
        this.paragraph("steward-problems").textContent = this.text.unreachable;
        resolve(null);
      });
    });
  }

  paragraph(className) {
    return this.reply.appendChild(Object.assign(document.createElement("p"), { className, dir: "auto" }));
  }

  on_status({ status, delay }) {
    this.status.textContent = delay?.message ?? this.text[status];
  }

  on_text({ text }) {
    (this.answer ??= this.paragraph("steward-answer")).append(text);
  }

  on_reset() {
    this.answer?.remove();
    this.answer = null;
  }

  on_tool_call(call) {
    const card = this.reply.appendChild(this.playground.copy("call"));
    card.querySelector("strong").textContent = call.tool;
    card.querySelector("pre").textContent = pretty(call.arguments);
    this.calls.set(call.id, card);
    this.answer = null;
  }

  on_tool_result({ id, tool, status, result }) {
    const card = this.calls.get(id);
    const succeeded = status === "succeeded";
    const [word, style] = !succeeded
      ? ["failed", "bad"]
      : this.links.skipped.includes(tool)
        ? ["skipped", "write"]
        : ["succeeded", "read"];
    const badge = card.querySelector(".steward-badge");
    badge.textContent = this.text[word];
    badge.classList.add(`steward-${style}`);
    card.querySelector("pre").append(`\n→ ${pretty(result)}`);
  }

  on_approval(approval) {
    if (!approval.can_decide) return;
    const buttons = this.playground.copy("approval");
    buttons.prepend(`${approval.label} ${JSON.stringify(approval.arguments)}`);
    this.reply.append(buttons);
    buttons.addEventListener("click", async ({ target }) => {
      if (!target.value) return;
      const url = this.links.run.replace(/runs\/[^/]+\/$/, `approvals/${approval.id}/${target.value}/`);
      if (await this.playground.post(url)) buttons.remove();
    });
  }

  on_done({ status, error, usage, notices }) {
    for (const { message, url } of notices) {
      const link = url && Object.assign(document.createElement("a"), { href: url, target: "_blank", textContent: message });
      this.paragraph("steward-problems").append(link || message);
    }
    if (error && status === "failed") this.paragraph("steward-problems").textContent = error.message;
    const facts = [this.text.tokens.replace("{count}", usage.input_tokens + usage.output_tokens)];
    if (Number(usage.cost)) facts.push(`$${usage.cost}`);
    if (status === "cancelled") facts.unshift(this.text.cancelled);
    this.status.textContent = facts.join(" · ");
  }
}
