// Says at once that the chosen files are more than the server takes, and holds their form back.

document.addEventListener("change", ({ target: field }) => {
  if (!field.matches("[data-most-files]")) return;
  const { mostFiles, mostBytes, tooMuch } = field.dataset;
  const bytes = [...field.files].reduce((sum, file) => sum + file.size, 0);
  const isTooMuch = field.files.length > Number(mostFiles) || bytes > Number(mostBytes);
  field.setCustomValidity(isTooMuch ? tooMuch : "");
  field.reportValidity();
});
