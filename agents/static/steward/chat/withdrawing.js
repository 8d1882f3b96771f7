// Stopping a run or deleting its conversation withdraws what waits for approval, so both say so first.

import { request } from "./api.js";
import { ask } from "./dialogs.js";
import { complain } from "./notices.js";
import { element, ui, words } from "./page.js";

export async function stopRun(id) {
  const cancel = () => request("POST", `api/v1/runs/${id}/cancel/`);
  const look = () => waitingIn([id]);
  const waiting = await look();
  if (waiting.length) warn(ui.stopDialog, waiting, look, cancel);
  else await cancel();
}

/** From its card. Once it has been decided there is nothing to withdraw, and the run goes on. */
export async function withdraw(id, done) {
  const look = () => waitingIn([id]);
  const waiting = await look();
  const stillWaiting = async () => {
    const now = await look();
    if (!now.length) throw new Error(words.tooLate);
    return now;
  };
  if (waiting.length) warn(ui.withdrawDialog, waiting, stillWaiting, () => request("POST", `api/v1/runs/${id}/cancel/`), done);
  else done();
}

export async function deleteConversation({ id, title }, done) {
  const path = `api/v1/conversations/${id}/`;
  const look = async () => {
    const { active_run, pending_runs } = await request("GET", path);
    return waitingIn([...pending_runs, active_run].filter(Boolean));
  };
  try {
    const waiting = await look();
    ui.doomedTitle.textContent = title;
    warn(ui.removeDialog, waiting, look, () => request("DELETE", path), done);
  } catch (error) {
    if (error.status === 404) done();
    else complain(error);
  }
}

/** From the server, because the page may be behind it. */
async function waitingIn(runs) {
  return (await Promise.all(runs.map((run) => request("GET", `api/v1/runs/${run}/`)))).flatMap((run) => run.approvals);
}

function warn(dialog, waiting, look, act, done) {
  const show = () => {
    const warning = dialog.querySelector(".withdrawn");
    warning.hidden = !waiting.length;
    warning.querySelector("ul").replaceChildren(...waiting.map(({ label }) => element("li", label, { dir: "auto" })));
  };
  const actIfUnchanged = async () => {
    const shown = waiting.map(({ id }) => id);
    waiting = await look();
    show();
    if (waiting.map(({ id }) => id).join() !== shown.join()) throw new Error(words.changedMeanwhile);
    await act();
  };
  show();
  ask(dialog, actIfUnchanged, done);
}
