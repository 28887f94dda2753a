// The admin's search boxes come without a label.
addEventListener("load", () => {
  for (const box of document.querySelectorAll(".select2-search__field")) {
    box.ariaLabel = box.closest(".select2").previousElementSibling.labels[0].textContent.trim();
  }
});
