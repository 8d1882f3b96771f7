// What the page says above the composer, and to screen readers.

import { status } from "./api.js";
import { leadToLogin, ui } from "./page.js";

const WORKER_CHECK_MS = 4000;
let workerCheck;

export function complain(error) {
  ui.problem.hidden = false;
  ui.problemText.textContent = error.message ?? error;
  ui.problem.dataset.code = error.code ?? "";
  ui.logIn.hidden = error.status !== 401 && error.code !== "visitor_limit";
  leadToLogin(ui.logIn);
}

/** Below what is being said already. */
export function addComplaint({ message, status }) {
  complain({ message: ui.problem.hidden ? message : `${ui.problemText.textContent}\n${message}`, status });
}

/** With `text`, only if that is what it says. */
export function clearComplaint(text) {
  if (!text || ui.problemText.textContent === text) ui.problem.hidden = true;
}

export function announce(text) {
  ui.announcer.textContent = text;
}

/** Keeps asking while no worker is alive, or `stillNeeded()` holds. */
export async function watchWorkers(stillNeeded) {
  const reply = await status().catch(() => null);
  if (reply) ui.noWorker.hidden = reply.worker_alive;
  clearTimeout(workerCheck);
  if (!document.hidden && (!ui.noWorker.hidden || stillNeeded())) {
    workerCheck = setTimeout(watchWorkers, WORKER_CHECK_MS, stillNeeded);
  }
}

ui.dismiss.onclick = () => {
  clearComplaint();
  ui.input.focus();
};
