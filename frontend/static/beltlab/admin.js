// The admin's search boxes come without a label, and are made anew as the choice changes.
new MutationObserver(() => {
  for (const box of document.querySelectorAll(".select2-search__field:not([aria-label])")) {
    const field = box.closest(".select2")?.previousElementSibling;
    box.setAttribute("aria-label", field?.labels?.[0]?.textContent.trim() || gettext("Search"));
  }
}).observe(document.documentElement, { childList: true, subtree: true });
