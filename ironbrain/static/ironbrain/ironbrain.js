"use strict";

const POLL_MILLISECONDS = 3000;

// <button data-copy> copies the text beside it.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(source);
  // Pages served over plain HTTP have no clipboard API.
  await (navigator.clipboard ? navigator.clipboard.writeText(source.textContent) : document.execCommand("copy"));
  const label = button.querySelector("span");
  button.dataset.label ??= label.textContent;
  label.textContent = button.dataset.copied;
  setTimeout(() => (label.textContent = button.dataset.label), 2000);
});

// data-confirm="Question?" on a form or its button asks first.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  if (event.defaultPrevented) return;
  // Not `disabled`, which would drop the button's name and value from the request.
  event.submitter?.setAttribute("aria-busy", "true");
});

addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("button[aria-busy]")) button.removeAttribute("aria-busy");
});

// hx-trigger="poll" refreshes an element every few seconds while the tab is in view.
function poll() {
  if (document.hidden) return;
  for (const element of document.querySelectorAll("[hx-trigger*=poll]")) {
    element.dispatchEvent(new Event("poll"));
  }
}
setInterval(poll, POLL_MILLISECONDS);
document.addEventListener("visibilitychange", poll);

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  document.getElementById("offline")?.toggleAttribute("hidden", detail.xhr.status > 0 && detail.xhr.status < 500);
});

// A page that is out of date reloads, unless that would discard something typed.
document.addEventListener("input", (event) => event.target.form?.setAttribute("data-draft", ""));

function reloadUnlessDraft() {
  if (!document.querySelector("[data-draft]")) location.reload();
}
document.addEventListener("outdated", reloadUnlessDraft);

// After the session ends, a refresh is answered with the sign-in page, which must not be swapped in.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (new URL(detail.xhr.responseURL).pathname !== "/accounts/login/") return;
  detail.shouldSwap = false;
  reloadUnlessDraft();
});

for (const select of document.querySelectorAll("select[data-guess-time-zone]")) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if ([...select.options].some((option) => option.value === zone)) select.value = zone;
}

// The organization switcher closes as a menu does.
const closeSwitcher = () => document.querySelector(".switcher")?.removeAttribute("open");
document.addEventListener("click", ({ target }) => target.closest(".switcher") || closeSwitcher());
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeSwitcher());

// Opening a disclosure that holds a text box puts the cursor in it.
document.addEventListener("toggle", ({ target }) => target.open && target.querySelector("textarea")?.focus(), true);
