"use strict";

// <form data-passkey="create|get"> has the browser fill its field `credential` before it is sent.
for (const form of document.querySelectorAll("form[data-passkey]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      const credential = await (form.dataset.passkey === "create" ? createPasskey(form) : usePasskey(form));
      form.elements.credential.value = JSON.stringify(credential);
      form.submit();
    } catch {
      form.querySelector("[data-failure]").hidden = false;
    }
  });
}

function createPasskey(form) {
  const { publicKey } = JSON.parse(form.dataset.options).creation_options;
  // A key that the device stores can also sign in without the password.
  publicKey.authenticatorSelection.residentKey = "preferred";
  return navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(publicKey) });
}

async function usePasskey(form) {
  const options = form.dataset.options ?? (await (await fetch(form.action, { headers: { Accept: "application/json" } })).text());
  const { publicKey } = JSON.parse(options).request_options;
  return navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(publicKey) });
}
