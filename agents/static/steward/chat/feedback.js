// Thumbs up or down, and the comment that may go with them.

import { request } from "./api.js";
import { announce, complain } from "./notices.js";
import { showText, words } from "./page.js";
import { submitOnEnter } from "./typing.js";

/** Wires up a turn's controls, and returns the function that shows a run's feedback in them. */
export function feedbackControls(view) {
  let run;
  const show = () => {
    const { rating, comment } = run.feedback;
    view.up.ariaPressed = rating === "up";
    view.down.ariaPressed = rating === "down";
    showText(view.remark, view.feedback.hidden ? comment : "");
  };
  const setOpen = (open) => {
    view.feedback.hidden = !open;
    show();
    (open ? view.comment : view[run.feedback.rating])?.focus();
  };
  const save = async (rating, comment, thenOpen) => {
    try {
      await request("POST", `api/v1/runs/${run.id}/feedback/`, { rating, comment });
    } catch (error) {
      return complain(error);
    }
    run.feedback = { rating, comment: rating ? comment : "" };
    view.comment.value = run.feedback.comment;
    if (rating) announce(words.thanks);
    setOpen(thenOpen);
  };

  for (const thumb of ["up", "down"]) {
    view[thumb].onclick = () => {
      const takenBack = run.feedback.rating === thumb;
      save(takenBack ? "" : thumb, view.feedback.hidden ? run.feedback.comment : view.comment.value, !takenBack);
    };
  }
  view.remark.onclick = () => {
    view.comment.value = run.feedback.comment;
    setOpen(true);
  };
  view.skipComment.onclick = () => setOpen(false);
  view.feedback.onsubmit = (event) => {
    event.preventDefault();
    save(run.feedback.rating, view.comment.value, false);
  };
  submitOnEnter(view.comment);
  return (shown) => {
    run = shown;
    show();
  };
}
