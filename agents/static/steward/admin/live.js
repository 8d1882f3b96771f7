// What the pages that follow a run share: asking the server again and again, and saying when that fails.

export async function get(url) {
  const response = await fetch(url);
  // A redirect leads to the login page.
  if (!response.ok || response.redirected) throw new Error(`${response.status} for ${url}`);
  return response;
}

// `pause` gives the milliseconds until the next `update`, or nothing once there is no more to follow.
export async function follow(pause, update) {
  const offline = document.getElementById("steward-offline");
  for (let ms; (ms = pause()); ) {
    await new Promise((resume) => setTimeout(resume, ms));
    if (document.hidden) continue;
    try {
      await update();
      offline.hidden = true;
    } catch {
      offline.hidden = false;
    }
  }
}
