/** Looks up what report/upgrade.py worked out. A version that the report lacks has the last row. */
function moveOf(bug, from, to) {
  const answer = bug.answers[bug.table[bug.rows.at(from)][bug.rows.at(to)]];
  const [effect, isMeasuredOnBoth, before, after, note] = answer;
  return { effect, isMeasuredOnBoth, before, after, note };
}

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function itemFor(bug, move) {
  const [before, after] = [move.before, move.after].map((name) => document.querySelector(`dt .${name}`));
  const name = (mark) => mark.nextSibling.textContent.trim();
  const label = { class: "move", role: "img", "aria-label": `${name(before)}, then ${name(after)}` };
  const link = element("a", { class: "title", href: `pages/${bug.page}.html` }, bug.title);
  const marks = element("span", label, before.cloneNode(true), "→", after.cloneNode(true));
  return element("li", {}, marks, element("div", {}, link, element("p", {}, move.note)));
}

const source = document.getElementById("data");
if (source) {
  const { versions, cases } = JSON.parse(source.textContent);
  bindToUrl(document.querySelector(".filters"), ({ from, to }) => {
    const moves = cases.map((bug) => [bug, moveOf(bug, versions.indexOf(from), versions.indexOf(to))]);
    document.getElementById("missing").textContent = moves.filter(([, move]) => !move.isMeasuredOnBoth).length;
    const counts = [];
    for (const section of all("[data-effect]")) {
      const own = moves.filter(([, move]) => move.effect === section.dataset.effect);
      section.querySelector("ul").replaceChildren(...own.map((pair) => itemFor(...pair)));
      section.hidden = !own.length;
      const title = section.querySelector("h2").textContent.toLowerCase();
      if (section.dataset.effect !== "unaffected") counts.push(`${title} ${own.length}`);
    }
    document.getElementById("outcome").textContent = `From ${from} to ${to}: ${counts.join(", ")}.`;
  });
}
