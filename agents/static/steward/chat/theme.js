// Not a module, so that it runs before the first paint.
try {
  document.documentElement.style.colorScheme = localStorage.getItem("steward:theme") ?? "";
} catch {
  // Storage is blocked, so the system's choice stands.
}
