"""`search`: looks an error up among the known bugs. It imports little, to start quickly."""

import itertools
from typing import Annotated

from rich.text import Text
from typer import Argument

from repromatrix.cli.console import say, show, show_json
from repromatrix.cli.exits import finish
from repromatrix.cli.folders import Folders, Json, Published
from repromatrix.commands.finished_index import read_finished_index
from repromatrix.commands.query import names_a_log, read_log
from repromatrix.lookup.find import find
from repromatrix.model.errors import InputError
from repromatrix.report import search as words


def search(
    text: Annotated[
        list[str],
        Argument(
            metavar="TEXT...",
            help="Look for this error, link or words, or for the error in this log. - is stdin.",
        ),
    ],
    folders: Folders,
    published: Published = False,
    json: Json = False,
) -> None:
    """Find the known bugs that match an error, a log, an issue's link or some words.

    It needs no project and no network. For example:
      python train.py 2>&1 | repromatrix search -
      repromatrix search train.log
      repromatrix search 'argmax wrong index'
    """
    logs = text if all(map(names_a_log, text)) else []
    if files := [name for name in logs if name != "-"]:
        say(f"Reading the end of {', '.join(files)}.")
    query = "\n".join(map(read_log, logs)) if logs else " ".join(text)
    if not query.strip():
        raise InputError("There is nothing to search for. Give an error, a log or some words.")
    index = None if folders.are_read(published) else read_finished_index()
    index = index or folders.findings(published).search_index()
    matches = find(index.entries, query)
    cases = {case["id"]: case for case in index.document["cases"]}
    if json:
        found = [
            cases[one.case] | {"match": {"level": one.basis.level, "basis": one.basis}}
            for one in matches
        ]
        show_json(index.document | {"cases": found})
    else:
        for level, some in itertools.groupby(matches, lambda match: match.basis.level):
            show(Text(f"{words.LEVEL_TITLES[level]}:", "bold"))
            for match in some:
                show(words.describe_bug(cases[match.case], [words.BASIS_WORDS[match.basis]]))
            show("")
    write = say if json else show
    if not matches:
        write(f"{words.NOTHING_FOUND} {words.TRY_YOUR_OWN}\n  {words.TRY_COMMAND}")
    write(index.scope)
    finish(index.problems, is_good=bool(matches))
