// Draws each chart from the specification beside it, and guesses a new plant's time zone.
document.addEventListener("DOMContentLoaded", () => {
  for (const chart of document.querySelectorAll(".chart")) {
    const spec = JSON.parse(chart.querySelector("script").textContent);
    vegaEmbed(chart.querySelector("div"), spec, { actions: false, renderer: "svg", ast: true });
  }
  const zones = document.querySelector("[data-guess-zone]");
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zones?.value === "UTC" && [...zones.options].some((option) => option.value === here)) {
    zones.value = here;
  }
});
