// The page works without this file, which adds the copy buttons and keeps an open tab current.
"use strict";
const UPDATE_MS = 30000;
document.documentElement.classList.add("scripted");

document.addEventListener("click", async (event) => {
  const button = event.target.closest(".copy");
  if (!button) return;
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // Plain HTTP beyond loopback has no clipboard API.
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
});

function inUse() {
  const filter = document.querySelector("input[type=search]");
  const typing = filter && filter.value !== filter.defaultValue;
  return typing || !getSelection().isCollapsed || document.querySelector("main :focus-visible");
}

async function update() {
  if (document.hidden) return;
  const lost = document.getElementById("lost");
  try {
    // Not location.href: fetch refuses a URL with a password in it.
    const url = location.origin + location.pathname + location.search;
    const response = await fetch(url, { signal: AbortSignal.timeout(UPDATE_MS) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    lost.hidden = fresh.getElementById("pulse") !== null;
    if (!lost.hidden) return;
    document.title = fresh.title;
    for (const part of inUse() ? ["#pulse"] : ["#pulse", "main"]) {
      document.querySelector(part).replaceWith(fresh.querySelector(part));
    }
  } catch {
    lost.hidden = false;
  }
}

setInterval(update, UPDATE_MS);
document.addEventListener("visibilitychange", update);
