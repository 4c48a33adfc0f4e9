const index = JSON.parse(document.getElementById("data").textContent);
const rows = all(".case").map((element) => ({
  element,
  bug: element.dataset.bug,
  tags: JSON.parse(element.dataset.tags),
  histories: all(".history", element),
}));

/** Of the texts that Python wrote for each choice of filters, shows and returns this view's. */
function showView(within, view) {
  const texts = all("[data-views]", within);
  for (const text of texts) text.hidden = !text.dataset.views.split(" ").includes(view);
  return texts.find((text) => !text.hidden);
}

const form = document.querySelector(".filters");
const filtered = document.getElementById("filtered");
filtered.querySelector("button").addEventListener("click", () => {
  for (const select of all("select", form)) select.value = "";
  form.querySelector("select").dispatchEvent(new Event("input", { bubbles: true }));
  form.elements.q.focus();
});

bindToUrl(form, ({ q, status, tag, device, python }) => {
  const view = `${python}/${device}`;
  const hasView = showView(document.querySelector("h1"), view);
  document.getElementById("no-view")?.toggleAttribute("hidden", Boolean(hasView));
  document.querySelector(".board").classList.toggle("by-history", Boolean(device || python));
  const fits = ({ dataset }) =>
    (!device || dataset.device === device) && (!python || dataset.python === python);

  // A search lists what it finds, the best first, and each workaround under its bug.
  const listed = q.trim()
    ? find(index, q).flatMap(({ id, basis }) => rows.filter((row) => row.bug === id).map((row) => [row, index.bases[basis]]))
    : rows.map((row) => [row]);
  const groups = new Map(all(".group").map((group) => [group.dataset.group, []]));
  for (const [{ element, tags, histories }, basis] of listed) {
    const told = showView(element, view)?.dataset;
    if (!told || (status && told.status !== status) || (tag && !tags.includes(tag))) continue;
    // A row shows the history that its verdict tells, unless others are asked for.
    const fitting = device || python ? histories.filter(fits) : [];
    for (const history of histories) history.hidden = fitting.length ? !fitting.includes(history) : history !== histories[0];
    const why = element.querySelector(".why");
    why.textContent = (element.dataset.id === element.dataset.bug && basis?.why) || "";
    why.hidden = !why.textContent;
    groups.get(basis?.level ?? told.section).push(element);
  }
  for (const group of all(".group")) {
    const elements = groups.get(group.dataset.group);
    group.querySelector("ul").replaceChildren(...elements);
    group.hidden = !elements.length;
  }
  const shown = all(".case").length;
  const hidden = listed.length - shown;
  document.getElementById("nothing").hidden = listed.length > 0;
  filtered.hidden = !hidden || (shown > 0 && !q.trim());
  filtered.firstChild.textContent = q.trim()
    ? `The filters hide ${hidden} ${hidden === 1 ? "match" : "matches"}.`
    : "The filters hide every case.";
  document.getElementById("count").textContent = `${shown} of ${rows.length} cases`;
});
