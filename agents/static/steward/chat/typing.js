// How the page's text areas behave.

export const onTouchScreen = matchMedia("(pointer: coarse)").matches;

export function fitToText(area) {
  area.style.height = "auto";
  area.style.height = `${area.scrollHeight}px`;
}

/** Enter submits the form. With Shift, or on a keyboard that has no Shift+Enter, it begins a new line. */
export function submitOnEnter(area) {
  area.addEventListener("input", () => fitToText(area));
  area.addEventListener("keydown", (event) => {
    // Safari ends a composition before the key that confirms it arrives, and marks that key as 229.
    const composing = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || event.shiftKey || composing || onTouchScreen) return;
    event.preventDefault();
    area.form.requestSubmit();
  });
}
