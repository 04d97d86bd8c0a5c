// The function table. More rows would slow the page; the search reaches the rest.
"use strict";

const MOST_FUNCTIONS = 200;

function drawFunctions(body, note, profile, term) {
  const found = profile.functions.filter((entry) => frameMatches(entry, term));
  const shown = found.slice(0, MOST_FUNCTIONS);
  body.replaceChildren();
  for (const { name, module, self, total } of shown) {
    const row = d3.select(body).append("tr");
    const cell = (kind, text) => row.append("td").attr("class", kind).text(text);
    cell("name", name).attr("title", name);
    cell("name note", module).attr("title", module);
    cell("number", profile.amount(self));
    cell("number note", profile.share(self));
    cell("", "").append("div").attr("class", "bar").style("width", profile.share(self));
    cell("number", profile.amount(total));
    cell("number note", profile.share(total));
  }
  note.textContent =
    shown.length < profile.functions.length ? `Showing ${shown.length} of ${profile.functions.length} functions.` : "";
}
