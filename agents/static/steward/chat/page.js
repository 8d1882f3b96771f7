// What the server put into the page: its settings, its wording, its elements and its templates.

export const config = JSON.parse(document.getElementById("config").textContent);
export const words = config.words;
export const language = document.documentElement.lang || undefined;
export const ui = named(document);

function named(root) {
  return Object.fromEntries([...root.querySelectorAll("[data-ref]")].map((node) => [node.dataset.ref, node]));
}

/** A copy of a template, as `root`, with its elements by their data-ref. */
export function build(template) {
  const copy = document.importNode(document.getElementById(template).content, true);
  return { ...named(copy), root: copy.firstElementChild };
}

export function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

export function fill(sentence, value) {
  return sentence.replace("%s", () => value);
}

export function label(button, text) {
  button.title = button.ariaLabel = text;
}

export function setIcon(holder, name) {
  holder.querySelector("use").setAttribute("href", `#i-${name}`);
}

/** Show an element only if there is text for it. */
export function showText(node, text) {
  node.textContent = text ?? "";
  node.hidden = !text;
}

export function agentNamed(name) {
  return config.agents.find((agent) => agent.name === name) ?? { name, label: name ?? words.agent, emoji: "🤖" };
}

/** Make a link lead to the login page, and back to the page that the chat is on. Another site's gets a new tab. */
export function leadToLogin(link) {
  const login = new URL(config.loginUrl, location.href);
  try {
    login.searchParams.set("next", top.location.pathname + top.location.search);
    link.target = "_top";
  } catch {
    login.searchParams.set("next", config.root);
    link.target = "_blank";
  }
  link.href = login;
  return link;
}

/** Open a popover beside its button, within the window. */
export function place(popover, button) {
  const anchor = button.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = popover;
  const left = document.dir === "rtl" ? anchor.right - width : anchor.left;
  const top = anchor.bottom + height + 12 > innerHeight ? anchor.top - height - 4 : anchor.bottom + 4;
  popover.style.left = `${Math.max(8, Math.min(left, innerWidth - width - 8))}px`;
  popover.style.top = `${Math.max(8, top)}px`;
}
