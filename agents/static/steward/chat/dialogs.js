/** Open a dialog whose form runs `act`. If that fails, the dialog stays open and says why. */
export function ask(dialog, act, done = () => {}) {
  const refusal = dialog.querySelector(".refusal");
  let acting = false;
  refusal.textContent = "";
  dialog.querySelector("[type=button]").onclick = () => dialog.close();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    if (acting) return;
    acting = true;
    try {
      await act();
    } catch (error) {
      refusal.textContent = error.message;
      return;
    } finally {
      acting = false;
    }
    dialog.close();
    done();
  };
  dialog.showModal();
}
