// The bubble on a host's page. Its button is in a shadow root and the chat in a frame, so no styles meet.

class StewardChat extends HTMLElement {
  #key = `steward:bubble:${this.dataset.agent}`;

  connectedCallback() {
    if (!this.shadowRoot) this.#build();
    addEventListener("message", this);
    addEventListener("securitypolicyviolation", this);
  }

  disconnectedCallback() {
    removeEventListener("message", this);
    removeEventListener("securitypolicyviolation", this);
  }

  handleEvent(event) {
    if (event.source && event.source === this.frame.contentWindow && event.data === "steward:close") {
      this.#show(false);
      this.button.focus();
    }
    const refused = event.effectiveDirective === "frame-src" && event.disposition === "enforce";
    if (refused && this.frame.src && this.frame.src.startsWith(event.blockedURI)) {
      // The host's policy allows no frame, so the chat gets a tab of its own.
      this.#show(false);
      this.button.onclick = () => open(this.dataset.page, "steward-chat");
      this.button.click();
    }
  }

  #build() {
    const root = this.attachShadow({ mode: "open" });
    root.append(this.querySelector("template").content.cloneNode(true));
    this.button = root.querySelector("button");
    this.frame = root.querySelector("iframe");
    this.button.onclick = () => {
      this.#show(this.frame.hidden);
      if (!this.frame.hidden) this.frame.focus();
    };
    root.querySelector("link").onload = () => {
      this.button.hidden = false;
      // It stays open from page to page, but not where it would cover the whole page.
      if (storage()?.getItem(this.#key) && !matchMedia("(max-width: 30rem)").matches) this.#show(true);
    };
  }

  #show(shown) {
    if (shown && !this.frame.src) this.frame.src = this.frame.dataset.src;
    this.frame.hidden = !shown;
    this.button.ariaExpanded = shown;
    storage()?.setItem(this.#key, shown ? "open" : "");
  }
}

function storage() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}

if (!customElements.get("steward-chat")) customElements.define("steward-chat", StewardChat);
