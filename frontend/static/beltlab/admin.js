// The admin's search boxes come without a label, and are made anew as the choice changes.
function labelSearchBoxes() {
  for (const box of document.querySelectorAll(".select2-search__field:not([aria-label])")) {
    const field = box.closest(".select2")?.previousElementSibling;
    const label = field?.labels?.[0]?.textContent.trim();
    box.setAttribute("aria-label", label || gettext("Search"));
  }
}

const searchBoxObserver = new MutationObserver(labelSearchBoxes);
searchBoxObserver.observe(document.documentElement, { childList: true, subtree: true });
