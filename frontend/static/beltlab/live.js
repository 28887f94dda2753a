// Keeps a `[data-live]` box current, and says so when it cannot.

import { patch } from "./patching.js";

const TIMEOUT_MS = 10000;
const SHUT_OUT = [401, 403, 404];

async function keepLive(box) {
  while (true) {
    await nextTurn(Number(box.dataset.live));
    if (document.hidden) continue;
    const trouble = document.querySelector("[data-pause]:checked") ? "paused" : await renew(box);
    // Nothing that is old may stay green.
    box.classList.toggle("old", trouble !== "");
    for (const notice of document.querySelectorAll("[data-trouble]")) {
      notice.hidden = notice.dataset.trouble !== trouble;
    }
  }
}

// A tab that comes back into view is renewed at once.
function nextTurn(waitMs) {
  return new Promise((resume) => {
    const signal = AbortSignal.timeout(waitMs);
    document.addEventListener("visibilitychange", resume, { signal });
    setTimeout(resume, waitMs);
  });
}

// Gives the name of what went wrong, or "".
async function renew(box) {
  const shown = box.firstElementChild;
  try {
    const response = await fetch(location.href, {
      headers: { "Shown-State": shown.dataset.state ?? "unknown" },
      cache: "no-store",
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.type === "opaqueredirect" || SHUT_OUT.includes(response.status)) return "ended";
    if (!response.ok) return "lost";
    // 204 says that nothing has changed.
    if (response.status === 204) return "";
    const answer = new DOMParser().parseFromString(await response.text(), "text/html");
    await patch(shown, document.adoptNode(answer.body.firstElementChild));
    return "";
  } catch {
    return "lost";
  }
}

document.querySelectorAll("[data-live]").forEach(keepLive);
