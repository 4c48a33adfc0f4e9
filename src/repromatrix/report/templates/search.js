/** As `find` in lookup/index.py. Every pattern, clue and weight comes from there, in the index. */
function find(index, query) {
  const replace = (text, [pattern, other]) => text.replace(new RegExp(pattern, "g"), other);
  const wordsOf = (text) => text.match(new RegExp(index.word, "g")) ?? [];
  const plain = replace(query, [index.colour, ""]).toLowerCase();

  function byClues() {
    const general = (text) => wordsOf(index.replacements.reduce(replace, text));
    const lastLine = [index.lastLine, ...general(plain.trimEnd().split("\n").at(-1)), index.end];
    const text = ["", ...wordsOf(plain), index.end, ...general(plain), ...lastLine, ""].join(" ");
    const has = (phrase) => text.includes(` ${phrase} `);
    const places = (after) =>
      after ? text.split(` ${after} `).slice(1).map((rest) => ` ${rest.split(` ${index.frame} `, 1)[0]} `) : [text];
    const holds = ([, allOf, oneOf, noneOf, after]) =>
      places(after).some((place) => allOf.every((phrase) => place.includes(` ${phrase} `))) &&
      (!oneOf.length || oneOf.some(has)) &&
      !noneOf.some(has);
    return index.entries.flatMap(({ id, clues, hints }) => {
      const clue = clues.find(holds);
      return clue ? [{ id, basis: clue[0], score: hints.filter(has).length }] : [];
    });
  }

  function byWords() {
    const message = replace(plain, [index.errorLabel, " "]);
    const [words, isError] = [wordsOf(message), message !== plain];
    const telling = words.filter((word) => !index.fillers.includes(word));
    const stems = [...new Set((telling.length ? telling : words).map((word) => replace(word, [index.ending, ""])))];
    const namesOperator = ({ weights }) => stems.some((stem) => weights[stem] === index.operatorInTitle);
    const scored = index.entries.filter((entry) => !isError || namesOperator(entry)).map(({ id, weights }) => ({
      id,
      basis: index.byWords,
      score: stems.reduce((sum, stem) => sum + (Object.hasOwn(weights, stem) ? weights[stem] : -index.missingWord), 0),
      isComplete: stems.length && stems.every((stem) => Object.keys(weights).some((own) => own.startsWith(stem))),
    }));
    const complete = scored.filter((one) => one.isComplete);
    return complete.length ? complete : scored.filter((one) => one.score >= index.leastScore);
  }

  let found = byClues();
  if (!found.length && !new RegExp(index.notADescription).test(plain)) found = byWords();
  return found.sort((one, other) => one.basis - other.basis || other.score - one.score);
}
