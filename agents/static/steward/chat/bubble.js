// The bubble on a host's page. Its button is in a shadow root and the chat in a frame, so no styles meet.
// It is a classic script, which another site can load without CORS. The block keeps its names to itself.
"use strict";
{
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
      const data = event.source && event.source === this.frame.contentWindow ? event.data : null;
      if (data?.keep) storage("localStorage")?.setItem(this.#key, data.keep);
      if (data?.news) this.#showNews(data.news);
      if (data === "steward:close") {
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
      const parts = this.querySelector("template").content.cloneNode(true);
      this.button = parts.querySelector("button");
      this.frame = parts.querySelector("iframe");
      this.frame.name = storage("localStorage")?.getItem(this.#key) ?? ""; // what it had no storage for
      root.append(parts);
      if (this.dataset.colour) this.button.style.setProperty("--steward-accent", this.dataset.colour);
      this.button.style.color = this.dataset.ink;
      this.button.onclick = () => {
        this.#show(this.frame.hidden);
        if (!this.frame.hidden) this.frame.focus();
      };
      root.querySelector("link").onload = () => {
        this.button.hidden = false;
        // It stays open from page to page, but not where it would cover the whole page.
        if (storage()?.getItem(this.#key) && !matchMedia("(max-width: 30rem)").matches) this.#show(true);
        else if (storage("localStorage")?.getItem(`${this.#key}:news`)) this.frame.src = `${this.frame.dataset.src}#closed`;
      };
      this.frame.onload = () => this.#tellFrame();
    }

    /** While news is expected, the next page loads the frame too, though it is closed. */
    #showNews({ unread, expected }) {
      this.button.querySelector("span").hidden = !unread;
      this.button.ariaDescription = unread ? this.button.querySelector("span").title : null;
      if (expected) storage("localStorage")?.setItem(`${this.#key}:news`, "expected");
      else storage("localStorage")?.removeItem(`${this.#key}:news`);
    }

    #tellFrame() {
      this.frame.contentWindow?.postMessage({ closed: this.frame.hidden }, "*");
    }

    #show(shown) {
      if (shown && !this.frame.src) this.frame.src = this.frame.dataset.src;
      this.frame.hidden = !shown;
      this.#tellFrame();
      this.button.ariaExpanded = shown;
      storage()?.setItem(this.#key, shown ? "open" : "");
    }
  }

  function storage(kind = "sessionStorage") {
    try {
      return window[kind];
    } catch {
      return null;
    }
  }

  if (!customElements.get("steward-chat")) customElements.define("steward-chat", StewardChat);
}
