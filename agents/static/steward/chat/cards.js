// The cards of tool calls and approvals.

import { request } from "./api.js";
import { complain } from "./notices.js";
import { build, element, fill, language, setIcon, showText, words } from "./page.js";

const ICONS = { running: "spinner", succeeded: "check", failed: "alert", unknown: "alert" };
const CALL_STATUS = { pending: "waiting", rejected: "declined", expired: "declined" };

export function callView() {
  const card = build("call");
  let call, approval;
  const show = () => {
    const status = (call.status !== "cancelled" && CALL_STATUS[approval?.status]) || call.status;
    const opens = Boolean(call.arguments?.length || call.result);
    card.root.dataset.status = status;
    card.root.classList.toggle("opens", opens);
    card.summary.tabIndex = opens ? 0 : -1;
    card.label.textContent = call.label;
    card.gist.textContent = (call.arguments ?? []).map(({ value }) => value.slice(0, 80)).join(", ");
    card.status.textContent = words.calls[status] ?? "";
    setIcon(card.mark, ICONS[status] ?? "close");
    showFields(card.fields, call.arguments ?? []);
    showText(card.result, call.result);
    card.details.hidden = !opens;
  };
  return {
    root: card.root,
    update(part) {
      call = part;
      show();
    },
    gate(part) {
      approval = part;
      show();
    },
  };
}

export function approvalView(decided, withdraw) {
  const card = build("approval");
  let approval;
  const update = (part) => {
    approval = part;
    const pending = part.status === "pending";
    const expires = new Date(part.expires_at).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
    card.root.dataset.status = part.outdated ? "cancelled" : part.status;
    card.verdict.textContent = words.approvals[part.outdated ? "outdated" : part.can_decide ? "yours" : part.status];
    card.root.ariaLabel = `${card.verdict.textContent}: ${part.label}`;
    card.label.textContent = part.label;
    showFields(card.fields, part.arguments);
    card.changes.hidden = !part.changes.length;
    card.rows.replaceChildren(...part.changes.map(changeRow));
    card.askedAnew.hidden = !part.asked_anew;
    showText(card.superseded, part.superseded.map(({ name, before, after }) => `${name}: ${before} → ${after}`).join("\n"));
    showText(card.why, pending ? `${part.why}\n${fill(words.expires, expires)}` : "");
    card.reasoned.hidden = !part.reason;
    card.reasonGiven.textContent = part.reason;
    card.decision.hidden = !part.can_decide;
    card.withdrawal.hidden = !pending || part.can_decide;
  };
  card.withdraw.onclick = () => withdraw().catch(complain);
  for (const verb of ["approve", "reject"]) {
    card[verb].onclick = async () => {
      card.approve.disabled = card.reject.disabled = true;
      try {
        const path = `api/v1/approvals/${approval.id}/${verb}/`;
        const { status, reason } = await request("POST", path, { reason: card.reason.value });
        decided({ ...approval, status, reason, can_decide: false });
      } catch (error) {
        complain(error);
      }
      card.approve.disabled = card.reject.disabled = false;
    };
  }
  return { root: card.root, update };
}

function showFields(list, fields) {
  const pair = ({ name, value }) => [element("dt", name), cell("dd", value)];
  list.replaceChildren(...fields.flatMap(pair));
  list.hidden = !fields.length;
}

function changeRow({ name, before, after }) {
  const row = element("tr");
  row.append(element("th", name, { scope: "row" }), cell("td", before), cell("td", after));
  return row;
}

function cell(tag, text) {
  const node = element(tag);
  node.append(element("bdi", text));
  return node;
}
