// Ties the page together: which conversation is open, sending, and keeping tabs in step.

import { address, isUnknown, request, startRun } from "./api.js";
import { Composer } from "./composer.js";
import "./controls.js";
import { ask } from "./dialogs.js";
import { resetDrawer } from "./drawer.js";
import { Handover } from "./handover.js";
import { onOpened, tellHost } from "./host.js";
import { adoptVisitor } from "./login.js";
import { recall, remember } from "./memory.js";
import { clearComplaint, complain, watchWorkers } from "./notices.js";
import { config, element, leadToLogin, ui, words } from "./page.js";
import { Picker } from "./picker.js";
import { followLatest } from "./scrolling.js";
import { Sidebar } from "./sidebar.js";
import { Thread } from "./thread.js";
import { stopRun } from "./withdrawing.js";

const TITLE_CHECKS_MS = [700, 2000, 5000, 12000, 30000];
const site = document.title;
const bubbleKey = config.framed && `bubble:${config.agents[0].name}`;
const tabs = new BroadcastChannel(`steward:${config.root}`);
const query = new URLSearchParams(location.search);
const whereabouts = { page: query.get("page") ?? "", timezone: Intl.DateTimeFormat().resolvedOptions().timeZone };
const agentOfPage = config.framed ? config.agents[0].name : query.get("agent"); // its values are signed for that one
let thread;
let resending = false;

await adoptVisitor();

const composer = new Composer({ send, stop, arrived });
const picker = new Picker({
  start: (prompt) => composer.start(prompt),
  picked: () => composer.focus(),
  chosen: () => handover.showFor(picker.agent),
});
const handover = new Handover({
  async conversation() {
    if (!thread.id) visit((await request("POST", "api/v1/conversations/", { agent: picker.agent.name })).id);
    return thread.id;
  },
  changed(id) {
    if (id === thread.id) thread.sync();
    spreadNews(id);
  },
});
const sidebar = new Sidebar({
  open: (id) => visit(id),
  changed(id, deleted) {
    if (deleted) remember(`draft:${id}`, null);
    if (deleted && id === thread.id) visit(null);
    else if (id === thread.id) thread.sync();
    spreadNews(id);
  },
  listed() {
    const row = sidebar.rows.find(({ id }) => id === thread.id);
    if (row) showTitle(row.title);
  },
});

function visit(id, how = "pushState") {
  if (config.framed) remember(bubbleKey, id);
  else history[id === thread.id ? "replaceState" : how](null, "", address(id ? `c/${id}/` : ""));
  open(id);
}

function open(id, agent) {
  thread?.close();
  let first = true;
  thread = new Thread(id, {
    loaded(conversation) {
      showTitle(conversation.title);
      ui.welcome.hidden = conversation.turns.length > 0;
      if (first) picker.choose(conversation.agent);
      first = false;
      tellHost(conversation);
      handover.state = conversation;
      handover.showFor(picker.agent);
      clearComplaint(words.offline);
      clearComplaint(words.signedOut);
      clearComplaint(words.userChanged);
    },
    moved,
    answered,
    resend,
    gone() {
      visit(null, "replaceState");
      if (!config.framed) complain(words.gone);
    },
  });
  if (!id) tellHost();
  handover.state = {};
  picker.choose(agent ?? picker.agent?.name);
  ui.welcome.hidden = Boolean(id);
  sidebar.current = id;
  showTitle("");
  clearComplaint();
  resetDrawer();
  composer.open(id ?? (bubbleKey || "new"));
  composer.focus();
  moved();
  thread.sync();
}

function openFromAddress() {
  const inAddress = location.pathname.slice(config.root.length).match(/^c\/([^/]+)/)?.[1] ?? null;
  if (inAddress && isUnknown()) return location.replace(leadToLogin(element("a")).href); // such as a link in a mail
  open(config.framed ? recall(bubbleKey) : inAddress, new URLSearchParams(location.search).get("agent"));
}

function showTitle(title) {
  ui.title.textContent = title || words.newChat;
  ui.title.classList.toggle("unseen", !title);
  document.title = title ? `${title} · ${site}` : site;
}

function needsWorker() {
  return ["queued", "running"].includes(thread.activeTurn?.status);
}

function moved() {
  composer.busy = Boolean(thread.activeTurn) && thread.activeTurn.status !== "waiting"; // which only its card ends
  ui.turns.classList.toggle("busy", Boolean(thread.activeTurn));
  if (needsWorker()) watchWorkers(needsWorker);
}

function answered() {
  if (ui.problem.dataset.code === "too_many_messages") clearComplaint();
  refreshList();
  if (!config.titles || config.visitor || picker.agent?.demo || thread.turns.length > 3) return;
  // A run of its own names the conversation, some moments after the first answer.
  const [asked, title] = [thread, ui.title.textContent];
  for (const delay of TITLE_CHECKS_MS) {
    setTimeout(() => asked === thread && ui.title.textContent === title && refreshList(), delay);
  }
}

function refreshList() {
  sidebar.refresh().catch(() => {}); // nobody asked for it, and the next one catches up
}

function spreadNews(id) {
  tabs.postMessage(id);
  refreshList();
}

async function send(message, attachments, key, replace) {
  const from = thread;
  const body = { agent: picker.agent?.name, conversation: from.id, message, attachments, replace, ...whereabouts };
  if (body.agent !== agentOfPage) body.page = "";
  clearComplaint();
  const run = await startRun(body, key).catch((error) => {
    if (error.status === 409 && from === thread) thread.sync(); // another device is ahead of this one
    throw error;
  });
  spreadNews(run.conversation);
  if (from === thread) {
    if (from.id) thread.sync();
    else visit(run.conversation);
    followLatest();
  }
  return run.conversation;
}

function arrived(conversation) {
  clearComplaint();
  if (conversation === thread.id) thread.sync();
  else visit(conversation);
  refreshList();
}

async function resend(turn, text, attachments) {
  if (resending) return;
  resending = true;
  const files = attachments.map((file) => file.id);
  const replace = () => send(text, files, null, turn.data.id);
  try {
    const acted = await thread.actedSince(turn);
    if (!turn.root.isConnected) return; // the user has gone to another conversation
    if (acted) return ask(ui.retryDialog, replace, () => composer.focus());
    await replace();
    composer.focus();
  } catch (error) {
    complain(error);
  } finally {
    resending = false;
  }
}

function stop() {
  const run = thread.activeTurn?.data.run;
  if (run) stopRun(run.id).catch(complain);
}

function catchUp() {
  // A browser allows six connections to a site, so tabs that nobody is looking at hold none.
  if (document.hidden) return thread.pause();
  thread.sync();
  refreshList();
  watchWorkers(needsWorker);
}

tabs.onmessage = ({ data: id }) => {
  if (document.hidden) return;
  if (id === thread.id) thread.sync();
  refreshList();
};
ui.newChatShortcut.onclick = () => visit(null);
addEventListener("popstate", openFromAddress);
addEventListener("online", catchUp);
onOpened(catchUp);
document.addEventListener("visibilitychange", catchUp);

openFromAddress();
sidebar.refresh().catch(complain);
watchWorkers(needsWorker);
