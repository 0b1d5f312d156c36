"use strict";

// data-key="e" makes a key work a link, button or field. data-item marks what j and k step through, data-tick the
// boxes that x and * tick, and data-submits the button that Ctrl+Enter presses.

const TYPING = "textarea, select, input:not([type=checkbox], [type=radio])";
const KEYS_OFF = "single keys off";
const STEPS = { j: 1, n: 1, k: -1, p: -1 };

document.addEventListener("keydown", (event) => {
  if (event.isComposing || document.querySelector("dialog[open]")) return;
  if (handle(event)) event.preventDefault();
});

function handle({ key, target, repeat, ctrlKey, metaKey, altKey }) {
  if (key === "Escape") return leave(target);
  if (key === "Enter" && (ctrlKey || metaKey)) return !repeat && press(submitterFor(target));
  if (ctrlKey || metaKey || altKey || key.length > 1 || target.matches(TYPING)) return false;
  if (localStorage.getItem(KEYS_OFF) || document.querySelector(".decision details[open], button[aria-busy]")) return false;
  const name = key.toLowerCase();
  const control = document.querySelector(`[data-key="${CSS.escape(name)}"]`);
  // A key that is held down moves through a list, and does nothing else.
  if (control) return repeat || press(control);
  if (name in STEPS) return step(STEPS[name]);
  if (name === "o") return !repeat && toggleFolds();
  return name === "x" && !repeat && press(target.closest("li, article")?.querySelector("[data-tick]"));
}

// The control can refuse, by cancelling "shortcut".
function press(control) {
  if (!control) return false;
  if (!control.dispatchEvent(new Event("shortcut", { bubbles: true, cancelable: true }))) return true;
  if (control.matches(TYPING)) control.focus();
  else control.click();
  return true;
}

function toggleFolds() {
  const folds = [...document.querySelectorAll("[data-fold]")];
  const open = !folds.every((fold) => fold.open);
  for (const fold of folds) fold.open = open;
  return folds.length > 0;
}

function submitterFor(field) {
  return field.closest(".note, form:not(.decision)")?.querySelector("[data-submits]");
}

function leave(target) {
  const note = document.querySelector(".decision details[open]");
  if (note) note.open = false;
  if (note || target.matches(TYPING)) target.blur();
  return Boolean(note);
}

function step(by) {
  const items = [...document.querySelectorAll("[data-item]")];
  const current = document.activeElement.closest("li, article");
  const at = items.findIndex((item) => current?.contains(item));
  const item = items[at < 0 ? 0 : at + by];
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: "nearest" });
  return items.length > 0;
}

function tally() {
  const count = document.querySelectorAll("[data-tick]:checked").length;
  for (const element of document.querySelectorAll("[data-tally]")) element.textContent = count;
}

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  if (!target.closest("[data-tick-all]")) return;
  const boxes = [...document.querySelectorAll("[data-tick]")];
  const tick = !boxes.every((box) => box.checked);
  for (const box of boxes) box.checked = tick;
  tally();
});

// WCAG 2.1.4: dictation would set off single keys, so they can be switched off.
function showSwitch() {
  const off = document.documentElement.classList.toggle("keys-off", Boolean(localStorage.getItem(KEYS_OFF)));
  for (const box of document.querySelectorAll("[data-keys-switch]")) box.checked = !off;
}

document.addEventListener("change", ({ target }) => {
  tally();
  if (!target.matches("[data-keys-switch]")) return;
  localStorage.setItem(KEYS_OFF, target.checked ? "" : "yes");
  showSwitch();
});

document.addEventListener("htmx:afterSwap", tally);
addEventListener("pageshow", tally);
showSwitch();
tally();
for (const control of document.querySelectorAll("[data-key]")) control.ariaKeyShortcuts = control.dataset.key;

// The cursor starts in a form's faulty field, or else at [data-first] or in its text box. It does not scroll away from
// an error above the form.
function startTyping(form) {
  const field = form.querySelector("[aria-invalid=true]") ?? form.querySelector("[data-first], textarea");
  field?.focus({ preventScroll: Boolean(form.querySelector(".notice.danger")) });
}
// Not on a phone, whose keyboard would cover the form.
if (matchMedia("(hover: hover)").matches) document.querySelectorAll("[data-starts-typing]").forEach(startTyping);
