function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function itemFor(bug, [, , from, to, note]) {
  const [before, after] = [from, to].map((name) => document.querySelector(`dt .${name}`));
  const name = (mark) => mark.nextSibling.textContent.trim();
  const label = { class: "move", role: "img", "aria-label": `${name(before)}, then ${name(after)}` };
  const link = element("a", { class: "title", href: `pages/${bug.page}.html` }, bug.title);
  const marks = element("span", label, before.cloneNode(true), "→", after.cloneNode(true));
  return element("li", {}, marks, element("div", {}, link, element("p", {}, note)));
}

function offerLine(from, bug, [words, to]) {
  const link = element("a", { href: `?${new URLSearchParams({ from, to, bug })}` }, `Compare with ${to}`);
  return element("p", {}, words, " ", to && link);
}

// All of this only looks up what report/upgrade.py worked out.
const source = document.getElementById("data");
if (source) {
  const { versions, names, cases, pairs, words } = JSON.parse(source.textContent);
  const part = (id) => document.getElementById(id);

  const render = ({ from, to, bug }) => {
    const [start, end] = [versions.indexOf(from), versions.indexOf(to)];
    const unknown = [from, to].filter((version) => !versions.includes(version));
    const isMove = !unknown.length && start !== end;
    part("outcome").hidden = !isMove;
    part("mistake").textContent = unknown.length
      ? `This report has no torch ${unknown.join(" or ")}. Choose one from ${versions[0]} to ${versions.at(-1)} in the list.`
      : "Choose two different versions.";

    const offers = words[cases.find((one) => one.page === bug)?.offers[start]] ?? [];
    part("offer").replaceChildren(...offers.map((line) => offerLine(from, bug, line)));
    part("offer").hidden = !offers.length;
    // An offer needs only the first version.
    part("mistake").hidden = isMove || (!unknown.length && offers.length > 0);

    const answers = isMove ? cases.map((one) => [one, one.answers[one.table[one.rows[start]][one.rows[end]]]]) : [];
    for (const section of all("[data-effect]")) {
      const own = answers.filter(([, [name]]) => name === section.dataset.effect);
      section.querySelector("ul").replaceChildren(...own.map((pair) => itemFor(...pair)));
      section.hidden = !own.length;
    }
    if (!isMove) return;
    const [direction, coverage, isThin, measured, inferred] = pairs[start][end].map((number) => words[number]);
    const texts = { move: `${direction} from ${from} to ${to}`, coverage, measured, inferred };
    for (const [id, text] of Object.entries(texts)) part(id).textContent = text;
    part("coverage").classList.toggle("problem", isThin);
  };
  const resolve = (field, value) => {
    if (field === "bug" || versions.includes(value)) return value;
    // torch.__version__ ends with its build, and an address reads a bare + as a space.
    const version = value.replace(/[+ ].*/, "");
    return Object.hasOwn(names, version) ? names[version] : version || value;
  };
  bindToUrl(document.querySelector(".filters"), render, resolve);
}
