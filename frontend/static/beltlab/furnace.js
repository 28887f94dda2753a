// The furnace floor never shows a result beside a photo or a target that it is not about.

const target = document.getElementById("target");
const { grade, low, high } = target.elements;

// A grade and typed limits take each other's place.
target.addEventListener("input", (event) => {
  for (const other of event.target === grade ? [low, high] : [grade]) other.value = "";
  for (const verdict of document.querySelectorAll("[data-verdict]")) verdict.hidden = true;
});

// The photo is judged by the target as it stands, also if nobody has pressed its button.
document.getElementById("photo").addEventListener("submit", (event) => {
  const query = new URLSearchParams(new FormData(target));
  query.delete("frame");
  event.target.action = `?${query}`;
  document.getElementById("result")?.remove();
  document.getElementById("reading").hidden = false;
  scrollTo(0, 0);
});

// The Back button brings the page back as it was left.
addEventListener("pageshow", () => {
  document.getElementById("reading").hidden = true;
});
