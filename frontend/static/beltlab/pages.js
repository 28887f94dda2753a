// Draws each chart from the specification beside it, guesses a new plant's time zone, and
// sends a furnace photo as soon as it is chosen.
document.addEventListener("DOMContentLoaded", () => {
  for (const chart of document.querySelectorAll(".chart")) {
    const spec = JSON.parse(chart.querySelector("script").textContent);
    vegaEmbed(chart.querySelector("div"), spec, { actions: false, renderer: "svg", ast: true });
  }
  const photo = document.querySelector("[data-send-at-once]");
  photo?.addEventListener("change", () => photo.form.requestSubmit());
  const zones = document.querySelector("[data-guess-zone]");
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zones?.value === "UTC" && [...zones.options].some((option) => option.value === here)) {
    zones.value = here;
  }
});
