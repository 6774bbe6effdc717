// The search in the table of columns.

getElement("column-search").addEventListener("input", ({ target }) => {
  const terms = parseQuery(target.value);
  const rows = [...getElement("column-list").tBodies[0].rows];
  for (const row of rows) row.hidden = !terms.every((term) => row.textContent.toLowerCase().includes(term));
  getElement("column-matches").value = terms.length ? `${rows.filter(({ hidden }) => !hidden).length} found` : "";
  getElement("column-list").parentElement.scrollTop = 0;
});
