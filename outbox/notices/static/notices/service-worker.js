"use strict";

// It handles no request and stores nothing: what waits for approval is never shown from a cache.
addEventListener("install", () => skipWaiting());
addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("push", (event) => {
  const { title, body, url, tag } = event.data.json();
  const pictures = { icon: "/static/notices/icon-192.png", badge: "/static/notices/badge.png" };
  event.waitUntil(registration.showNotification(title, { body, tag, renotify: true, data: url, ...pictures }));
});

// No other open page is taken over, since it may hold an edit.
addEventListener("notificationclick", (event) => {
  const url = event.notification.data;
  event.notification.close();
  event.waitUntil(clients.matchAll().then((pages) => pages.find((page) => page.url === url)?.focus() ?? clients.openWindow(url)));
});
