"use strict";

// Missing on a page without HTTPS. Where registering fails, turning push on says so.
const registering = navigator.serviceWorker?.register("/service-worker.js");
registering?.catch(() => {});

// <form data-push-key> has the browser fill its field `subscription` before it is sent.
document.querySelector("form[data-push-key]")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const explain = (cause) => form.querySelectorAll("[data-cause]").forEach((note) => (note.hidden = note.dataset.cause !== cause));
  if (!registering || !window.PushManager) return explain("unsupported");
  if ((await Notification.requestPermission()) !== "granted") return explain("denied");
  try {
    await registering;
    const { pushManager } = await navigator.serviceWorker.ready;
    // An earlier subscription may be another person's, or for another key.
    await (await pushManager.getSubscription())?.unsubscribe();
    const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: form.dataset.pushKey });
    form.elements.subscription.value = JSON.stringify(subscription);
    form.submit();
  } catch {
    explain("failed");
  }
});
