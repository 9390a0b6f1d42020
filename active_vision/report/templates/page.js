document.querySelectorAll(".replay").forEach(startReplay);

// The live page opens a copy of the report, which has no files beside it.
if (location.protocol === "blob:") {
  for (const link of document.querySelectorAll(".pictures a[href]")) link.removeAttribute("href");
  for (const note of document.querySelectorAll(".opens"))
    note.textContent = "To reach the originals, open report.html in the run's folder.";
}
