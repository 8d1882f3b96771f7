// Logging in changes the CSRF token, so a page that has been open since before then takes the new one.

const form = document.querySelector("form");
const TOKEN = "[name=csrfmiddlewaretoken]";

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const reply = await fetch(location.href);
    const token = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector(TOKEN);
    if (token) form.querySelector(TOKEN).value = token.value;
    else if (reply.redirected) return location.reload(); // this site shows no form to someone who is logged in
  } catch {
    // The browser will say that the site cannot be reached.
  }
  form.submit();
});
