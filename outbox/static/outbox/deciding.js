"use strict";

// Confirming leads straight to the next action, whose button is in the same place. So nothing is decided in a page's
// first moment, and a key confirms only once all of [data-must-see] has stood still on the screen.
// [data-context] marks what is in there only to help, and holds none of the agent's words: it need not be seen.
if (document.querySelector("[data-must-see]") && document.querySelector("[data-confirms]")) {
  const STILL_MILLISECONDS = 400;
  const HINT_HEIGHT = 44;
  const OVERLAP = 60;
  const CONTEXT = "[data-context]";

  const content = document.querySelector("[data-must-see]");
  const confirmButton = document.querySelector("[data-confirms]");
  const bar = confirmButton.closest(".decision");
  const [readOn, heed] = ["read-on", "heed"].map((id) => document.getElementById(id));
  let seen = []; // ranges of pixels, from the top of the content
  let size = "";
  let timer;

  // Where the last thing ends that has to be seen.
  function endOf(element) {
    if (element.matches(CONTEXT) || !element.getClientRects().length) return -Infinity;
    if (element.querySelector(CONTEXT)) return Math.max(...[...element.children].map(endOf));
    return element.getBoundingClientRect().bottom;
  }

  function firstUnseen() {
    const ranges = seen.toSorted(([one], [other]) => one - other);
    const reached = ranges.reduce((until, [from, to]) => (from <= until + 1 ? Math.max(until, to) : until), 0);
    return reached >= endOf(content) - content.getBoundingClientRect().top - 1 ? null : reached;
  }

  function look() {
    if (document.hidden || document.querySelector("dialog[open], .decision details[open]")) return;
    const { top, width, height } = content.getBoundingClientRect();
    const bottom = endOf(content);
    if (size !== (size = `${Math.round(width)} ${Math.round(height)}`)) seen = [];
    const floor = Math.min(bar.getBoundingClientRect().top, innerHeight);
    const ceiling = document.querySelector(".watch .notice")?.getBoundingClientRect().bottom ?? 0;
    seen.push([ceiling - top, (bottom <= floor ? bottom : floor - HINT_HEIGHT) - top]);
    readOn.hidden = firstUnseen() === null;
    confirmButton.ariaDisabled = null;
    bar.toggleAttribute("data-seen", readOn.hidden);
  }

  function lookSoon() {
    clearTimeout(timer);
    timer = setTimeout(look, STILL_MILLISECONDS);
  }

  function scrollToUnseen() {
    scrollBy({ top: content.getBoundingClientRect().top + (firstUnseen() ?? 0) - OVERLAP, behavior: "instant" });
    lookSoon();
  }

  // A warning, what the server marks as such a case, or something folded away or beyond a scroll bar, unless the server
  // folded it as [data-fold]. Of several actions, only the ticked ones count.
  function needsCloserLook() {
    if (content.dataset.mustSee === "closely") return true;
    const ticked = [...content.querySelectorAll("[data-tick]:checked")].map((box) => box.closest("article"));
    const parts = content.querySelector("[data-tick]") ? ticked : [content];
    const overflows = (element) =>
      (element.scrollWidth > element.clientWidth + 1 || element.scrollHeight > element.clientHeight + 1) &&
      /auto|scroll/.test(getComputedStyle(element).overflow);
    const hides = (element) => element.matches("details:not([open], [data-fold])") || overflows(element);
    return parts.some(
      (part) =>
        part.matches("[data-closely]") ||
        part.querySelector(".notice:is(.warning, .danger)") ||
        [...part.querySelectorAll(`:not(.claim, ${CONTEXT}, ${CONTEXT} *)`)].some(hides),
    );
  }

  bar.addEventListener("shortcut", (event) => {
    if (!event.target.matches("button") || bar.querySelector("details[open]")) return;
    if (confirmButton.ariaDisabled) return event.preventDefault();
    if (event.target !== confirmButton) return;
    if (firstUnseen() !== null) {
      event.preventDefault();
      scrollToUnseen();
    } else if (needsCloserLook()) {
      event.preventDefault();
      (content.querySelector(".notice:is(.warning, .danger)") ?? content).scrollIntoView({ block: "nearest" });
      heed.hidden = false;
      confirmButton.focus({ preventScroll: true });
    }
  });

  confirmButton.addEventListener("click", (event) => confirmButton.ariaDisabled && event.preventDefault());
  confirmButton.addEventListener("blur", () => (heed.hidden = true));
  readOn.addEventListener("click", scrollToUnseen);

  // The server unticks what has a stored warning. Others come from the preview, or arose since the proposal.
  for (const box of content.querySelectorAll("article:has(.notice.warning) [data-tick]:checked")) box.click();
  confirmButton.ariaDisabled = "true";
  for (const type of ["scroll", "resize", "visibilitychange", "toggle", "close"]) addEventListener(type, lookSoon, true);
  new ResizeObserver(lookSoon).observe(content);
}

// data-seconds counts down, by the browser's own clock, which may be set differently from the server's.
function countDown() {
  for (const element of document.querySelectorAll("[data-seconds]")) {
    element.end ??= performance.now() + 1000 * element.dataset.seconds;
    const left = Math.max(Math.ceil((element.end - performance.now()) / 1000), 0);
    element.textContent = left && left < 600 ? `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}` : "";
    element.closest("button").disabled = left === 0;
  }
}
countDown();
setInterval(countDown, 500);
document.addEventListener("htmx:afterSwap", countDown);
