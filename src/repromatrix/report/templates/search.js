/** As `find` in lookup/index.py. Every pattern, clue and weight comes from there, in the index. */
function find(index, query) {
  const replace = (text, [pattern, other]) => text.replace(new RegExp(pattern, "g"), other);
  const wordsOf = (text) => text.match(new RegExp(index.word, "g")) ?? [];
  const plain = replace(query, [index.colour, ""]).toLowerCase();
  const words = wordsOf(plain);

  function byClues() {
    const general = wordsOf(index.replacements.reduce(replace, plain));
    const text = ["", ...words, index.start, ...general, index.end, ""].join(" ");
    const has = (phrase) => text.includes(` ${phrase} `);
    const holds = ([, allOf, oneOf, noneOf]) =>
      allOf.every(has) && (!oneOf.length || oneOf.some(has)) && !noneOf.some(has);
    return index.entries.flatMap(({ id, clues, hints }) => {
      const clue = clues.find(holds);
      return clue ? [{ id, basis: clue[0], score: hints.filter(has).length }] : [];
    });
  }

  function byWords() {
    const telling = words.filter((word) => !index.fillers.includes(word));
    const stems = [...new Set((telling.length ? telling : words).map((word) => replace(word, [index.ending, ""])))];
    const scored = index.entries.map(({ id, weights }) => ({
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
