"use strict";

// The lists refresh by themselves, except where that would move a row that someone may be about to hit. Then the rows
// that are out of date are struck through, and a button offers the rest.
if (document.getElementById("lists")) {
  const JUST_BACK_MILLISECONDS = 1000;

  const fresh = document.getElementById("fresh");
  const lists = () => document.getElementById("lists");
  const layoutOf = (root) => [...root.querySelectorAll("section, li")].map((element) => element.id).join();
  const refresh = () => lists().dispatchEvent(new Event("poll"));
  let wanted = false;
  let cameBackAt = -Infinity;
  let ticked = [];

  function isInUse() {
    if (!lists().querySelector(".listed")) return false;
    // Nothing tells where a finger is about to land.
    const byTouch = matchMedia("(hover: none)").matches && performance.now() - cameBackAt > JUST_BACK_MILLISECONDS;
    return byTouch || lists().matches(":hover, :has([data-tick]:checked)");
  }

  function hold(next) {
    document.title = next.title;
    for (const row of lists().querySelectorAll("#waiting .listed")) {
      row.classList.toggle("stale", !row.querySelector("[name=burst]") && !next.querySelector(`#waiting #${row.id}`));
    }
  }

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.target !== lists()) return;
    if (detail.xhr.status === 204) fresh.hidden = true;
    if (!detail.shouldSwap) return;
    const next = new DOMParser().parseFromString(detail.serverResponse, "text/html");
    detail.shouldSwap = fresh.hidden = wanted || layoutOf(next) === layoutOf(lists()) || !isInUse();
    if (!detail.shouldSwap) return hold(next);
    wanted = false;
    ticked = [...lists().querySelectorAll("[data-tick]:checked")].map((box) => box.id);
  });

  document.addEventListener("htmx:afterSwap", () => {
    for (const id of ticked.splice(0)) document.getElementById(id)?.click();
  });

  fresh.addEventListener("click", () => {
    wanted = !fresh.hidden;
    refresh();
  });
  document.addEventListener("visibilitychange", () => (cameBackAt = performance.now()));
}
