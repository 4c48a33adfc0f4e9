"""The report in real Chromium, from files and from a server under a sub-path."""

import itertools
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from repromatrix.analysis.results import Results
from repromatrix.lookup.find import find
from repromatrix.model.observations import ProbeReport
from repromatrix.model.records import Attempt, Ending
from repromatrix.report.labels import by_urgency
from repromatrix.report.markdown import comment
from repromatrix.report.site import ReportContents, write_report
from repromatrix.report.strips import notable_versions
from repromatrix.report.upgrade import overview_of, sort_into_sections
from support.records import make_case, observe, results_of, series
from support.sample import HOSTILE
from support.searches import TORCHS_OWN, examples, published, real_logs
from support.workspace import REPOSITORY, SYMPTOM

AXE = REPOSITORY / "node_modules/axe-core/axe.min.js"
PAGES = [
    "index.html",
    "index.html?q=regressed&python=3.11",
    "pages/regressed.html",
    "pages/varied.html",
    "pages/stale.html",
    "upgrade.html?from=2.6&bug=fixed",
    "releases/2.8.0.html",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def served(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/sub%20path"
        server.shutdown()


@pytest.fixture
def visit(browser, site):
    """Opens a page. The test fails on any console error, dialog or request for another file."""
    contexts, complaints = [], []

    def open_page(path, root=None, **options):
        root = root or site.as_uri()
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", complaints.append)
        page.on("request", lambda r: r.url.startswith(root) or complaints.append(r.url))
        page.goto(f"{root}/{path}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []


def shown(page):
    return page.locator(".case:visible").evaluate_all("rows => rows.map(row => row.dataset.id)")


@pytest.mark.parametrize("is_served", [False, True], ids=["file", "http"])
def test_filters_narrow_the_rows_and_are_kept_in_the_url(visit, served, is_served):
    page = visit("index.html", served if is_served else None)
    page.get_by_label("Tag").select_option("dynamo")
    assert shown(page) == ["regressed", "workaround", "fixed"]
    page.get_by_label("Search").fill("RANK a/b#1")
    page.reload()
    assert shown(page) == ["fixed"]
    expect(page.locator(".group:visible h2")).to_have_text(["Matches a known bug"])
    page.get_by_label("Status").select_option("open")
    expect(page.locator("#filtered")).to_contain_text("The filters hide 1 match.")
    expect(page.locator("#nothing")).to_be_hidden()
    page.get_by_role("button", name="Clear the filters").click()
    expect(page.get_by_label("Search")).to_have_value("RANK a/b#1")
    assert shown(page) == ["fixed"]
    page.get_by_label("Search").fill("")
    expect(page.locator("#count")).to_have_text("8 of 8 bugs")
    page.get_by_label("Tag").select_option(HOSTILE)
    page.locator(".case:visible .title").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)


def test_a_device_or_python_filter_shows_that_history(visit):
    page = visit("index.html?device=cpu&q=gpu-only")
    expect(page.locator(".where:visible").first).to_have_text("CPU, Python 3.11")
    expect(page.locator(".strip:visible").last).to_have_accessible_name(re.compile("^2.8.0 passes"))
    page = visit("index.html?python=3.12&q=rank")
    expect(page.locator(".where:visible")).to_have_text(["CPU, Python 3.12"])
    assert shown(visit("index.html?python=3.99")) == []


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The address of the published findings' report."""
    contents = ReportContents(published().verdicts)
    return write_report(tmp_path_factory.mktemp("example"), contents).parent.as_uri()


def test_the_search_finds_what_the_terminals_does(visit, example):
    page, texts = visit("index.html", example), [one.text for one in examples()]
    listing = "text => find(index, text).map(one => [one.id, index.bases[one.basis].level])"
    found = page.evaluate(f"texts => texts.map({listing})", texts)
    index = published().search_index().entries
    for one, listed in zip(examples(), found, strict=True):
        assert one.is_met_by(list(map(tuple, listed))), one
        assert listed == [[match.case, match.basis.level] for match in find(index, one.text)], one
    logs = [one["log"] for one in real_logs()]
    bases = page.evaluate(
        "logs => logs.map(log => find(index, log).map(m => [m.id, m.basis]))", logs
    )
    assert bases == [[[match.case, match.basis] for match in find(index, log)] for log in logs]

    for case, level in TORCHS_OWN.items():
        one = next(one for one in examples() if one.case == case)
        page.get_by_label("Search").fill(one.text)
        assert case in shown(page)[: one.within]
        assert page.locator(".group:visible").first.get_attribute("data-group") == level


def test_a_pasted_traceback_shows_its_workarounds_and_outlives_a_visit_to_its_case(visit, example):
    page = visit("index.html", example)
    text = next(one.text for one in examples() if one.case == "einx-inference-mode")
    page.get_by_label("Search").fill(text)
    page.get_by_role("link", name="legend").click()
    page.locator(".case .title").first.click()
    page.go_back()
    page.reload()
    assert shown(page) == ["einx-inference-mode", "einx-allow-in-graph", "einx-import-torch-first"]
    expect(page.locator(".case").first).to_contain_text("reproduces from 2.10.0 to")
    assert "Guard" not in page.url

    page.go_back()
    page.get_by_label("Search").fill("RuntimeError: CUDA out of memory. " * 20)
    expect(page.locator("#nothing code")).to_have_text("repromatrix try repro.py")
    page.get_by_role("link", name="Show every case").click()
    expect(page.get_by_label("Search")).to_be_empty()


def test_a_python_filter_changes_the_verdicts_and_the_headline(visit, example):
    page = visit("index.html?q=comprehension", example)
    verdict, headline = page.locator(".case .verdict:visible"), page.locator("h1")
    page.locator("[name=python]").select_option("3.11")
    expect(verdict).to_contain_text("Not reproduced")
    expect(headline).to_contain_text("Python 3.11: ")
    page.locator("[name=python]").select_option("3.12")
    expect(verdict).to_have_text("Fixed in 2.11.0")
    expect(headline).to_contain_text("Python 3.12: ")


def test_back_and_forward_restore_the_filters(visit):
    page = visit("index.html")
    page.get_by_label("Tag").select_option("dynamo")
    page.get_by_label("Search").press_sequentially("rank")
    page.go_back()
    expect(page.get_by_label("Search")).to_be_empty()
    assert shown(page) == ["regressed", "workaround", "fixed"]
    page.go_back()
    expect(page.locator("#count")).to_have_text("8 of 8 bugs")
    page.go_forward()
    page.go_forward()
    expect(page.get_by_label("Search")).to_have_value("rank")
    expect(page.get_by_label("Tag")).to_have_value("dynamo")
    assert shown(page) == ["fixed"]


def test_cases_that_need_a_gpu_are_found_and_say_how_to_run_them(visit, example):
    page = visit("index.html", example)
    needing = {one.case.id for one in published().verdicts if one.case.device == "cuda"}
    page.get_by_label("Device").select_option(label="GPU (CUDA)")
    assert needing <= set(shown(page))
    assert "argmax-after-transpose" not in shown(page)
    assert needing <= set(shown(visit("index.html?q=GPU", example)))


def test_a_case_with_no_verdict_gives_a_command_for_the_right_device(visit, tmp_path):
    case = make_case("device = 'cuda'\nreported = '2.7.1'")
    verdict = results_of(series("2.8.0:N", case=case), case).verdict(case)
    write_report(tmp_path, ReportContents([verdict], folder_options="--cases bugs"))
    page = visit("pages/bug.html", tmp_path.as_uri())
    expect(page.locator(".missing")).to_contain_text("It has not been run on a GPU.")
    run = "repromatrix run --case=bug --torch"
    expect(page.locator(".actions code")).to_have_text(
        [
            f"{run} 2.7.1,latest --cuda default --cases bugs",
            f"{run} 2.8.0 --python 3.11 --cuda default --rerun --cases bugs",
        ]
    )


def test_a_workaround_that_fails_looks_unlike_one_that_works(visit, tmp_path):
    good, bad = (make_case("workaround-for = 'bug'", name=name) for name in ("good", "bad"))
    records = series("2.7.1:RRR 2.8.0:RRR") + series("2.7.1:PPP 2.8.0:PPP", case=good)
    results = results_of(records + series("2.7.1:PPP 2.8.0:RRR", case=bad), others=[good, bad])
    write_report(tmp_path, ReportContents(list(map(results.verdict, results.cases.values()))))
    works, fails = visit("pages/bug.html", tmp_path.as_uri()).locator(".advice p:has(b)").all()
    expect(works).to_contain_text("works on 2.7.1 and 2.8.0, where bug reproduces; still needed")
    expect(fails).to_have_text(
        "Workaround: does not help on 2.8.0; works on 2.7.1, where bug reproduces."
    )
    colour = "line => getComputedStyle(line.querySelector('b')).color"
    assert fails.evaluate(colour) != works.evaluate(colour)
    assert ">workaround fails<" in (tmp_path / "badges/bad.svg").read_text()


def test_on_a_phone_the_filters_and_the_nightlies_fit(visit, tmp_path):
    releases = " ".join(f"2.{minor}.0:R" for minor in range(3, 17))
    nightlies = " ".join(f"2.17.0.dev202612{day:02}:{'RP'[day % 2]}" for day in range(1, 29))
    results = results_of(series(f"{releases} {nightlies}"))
    write_report(tmp_path, ReportContents(list(map(results.verdict, results.cases.values()))))
    page = visit("index.html", tmp_path.as_uri(), viewport={"width": 360, "height": 800})

    def widths(selector):
        return page.locator(selector).evaluate_all("all => all.map(one => one.offsetWidth)")

    assert min(widths("select")) > 140
    assert widths(".versions .strip a:visible") == widths(".case .strip i:visible")
    assert min(widths(".case .strip i:visible")) >= 13
    expect(page.locator(".versions .strip a:visible").last).to_have_text("dev 12-28")

    page.locator(".case .title").click()
    page.locator(".grid").scroll_into_view_if_needed()
    expect(page.locator(".grid .mark").last).to_be_in_viewport(ratio=0.9)


def test_the_version_headers_stay_in_view(visit):
    page = visit("index.html", viewport={"width": 1200, "height": 300})
    page.locator(".case").last.scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 500
    expect(page.locator(".versions")).to_be_in_viewport(ratio=1)


def test_the_upgrade_view_agrees_with_the_python_rules_on_every_pair(visit, findings):
    verdicts, page = by_urgency(findings.verdicts), visit("upgrade.html")
    read = """sections => Object.fromEntries(sections.map(section => [section.dataset.effect,
        [...section.querySelectorAll("li p")].map(p =>
            [p.parentNode.firstChild.text, p.textContent])
    ]))"""
    for start, end in itertools.permutations(notable_versions(verdicts), 2):
        page.get_by_label("From").select_option(start)
        page.get_by_label("To torch").select_option(end)
        sections = sort_into_sections(verdicts, start, end)
        overview = overview_of(sections)
        texts = [overview.remaining, overview.coverage, overview.measured, overview.inferred]
        assert page.locator("#outcome p").all_text_contents() == texts
        assert page.locator("[data-effect]").evaluate_all(read) == {
            effect: [[one.verdict.case.title or one.verdict.case.id, one.note] for one in moved]
            for effect, moved in sections.items()
        }


def test_a_release_page_leads_with_its_changes_and_links_to_its_upgrade(visit):
    page = visit("releases/2.8.0.html")
    expect(page.locator("h1 + p")).to_contain_text("Fixed in 2.8.0: 2 bugs.")
    page.get_by_role("link", name="Upgrade from 2.7.1").click()
    expect(page.locator("#move")).to_have_text("Upgrade from 2.7.1 to 2.8.0")
    expect(page.locator("#coverage")).to_contain_text("5 of 8 cases had a conclusive result")
    expect(page.locator("#measured")).to_contain_text("fixes 2, leaves broken 1")


def test_a_thinly_measured_move_does_not_look_safe(visit, tmp_path):
    def is_kept(record):
        is_on_an_end = isinstance(record, Attempt) and record.trial.cell.torch in ends
        return not is_on_an_end or record.trial.case == "argmax-after-transpose"

    ends, cases = ("2.9.0", "2.12.0"), published().project.corpus.cases
    results = Results(cases, list(filter(is_kept, published().project.store.records)))
    ids = ("argmax-after-transpose", "einx-inference-mode", "native-property-getter")
    write_report(tmp_path, ReportContents([results.verdict(cases[name]) for name in ids]))
    page = visit("upgrade.html?from=2.9.0&to=2.12.0", tmp_path.as_uri())
    expect(page.locator("#outcome p.problem")).to_contain_text("cannot show that this move is safe")
    expect(page.locator("#outcome")).not_to_contain_text("breaks 0")
    expect(page.locator("[data-effect=breaks]")).to_be_hidden()
    expect(page.locator("[data-effect=inferred-breaks] a")).to_contain_text(["einx.id fails"])


def test_a_minor_means_its_newest_patch_and_an_unknown_version_gets_no_answer(visit, example):
    page = visit("upgrade.html?from=2.9&to=2.7", example)
    expect(page.locator("#move")).to_have_text("Downgrade from 2.9.1 to 2.7.1")
    expect(page.locator("#coverage")).not_to_have_class("problem")
    page = visit("upgrade.html?from=2.8.0%2Bcpu&to=2.9.1+cu128", example)
    expect(page.locator("#move")).to_have_text("Upgrade from 2.8.0 to 2.9.1")
    page = visit("upgrade.html?from=constructor&to=2.8.0", example)
    expect(page.locator("#mistake")).to_contain_text("This report has no torch constructor.")
    expect(page.locator("#outcome:visible, [data-effect]:visible")).to_have_count(0)


def test_the_nearest_move_that_fixes_a_bug_is_offered(visit):
    page = visit("upgrade.html?from=2.7.1")
    page.get_by_label("nearest fix").select_option(label="Rank changes")
    expect(page.locator("#offer")).to_contain_text("Upgrading to 2.8.0 fixes it")
    page.get_by_label("From").select_option("2.16.0")
    expect(page.locator("#offer p")).to_have_text("It does not show on 2.16.0.")
    page.get_by_label("nearest fix").select_option("regressed")
    expect(page.locator("#offer")).to_contain_text("Downgrading to 2.8.0 avoids it")
    expect(page.locator("#mistake")).to_be_hidden()
    page.get_by_role("link", name="Compare with 2.8.0").click()
    expect(page.locator("#move")).to_have_text("Downgrade from 2.16.0 to 2.8.0")


def test_the_copy_buttons_fill_the_clipboard(visit, served, findings):
    page = visit("pages/varied.html", served, permissions=["clipboard-read", "clipboard-write"])
    (verdict,) = (one for one in findings.verdicts if one.case.id == "varied")
    for label, text in {
        "Copy the constraint": "torch!=2.7.*  # for einops 0.8.2",
        "Copy a comment": comment(verdict),
        "Copy the script": verdict.case.source,
    }.items():
        button = page.get_by_role("button", name=label).element_handle()
        button.press("Enter")
        page.wait_for_function("button => button.textContent === 'Copied'", arg=button)
        assert page.evaluate("navigator.clipboard.readText()") == text


def test_a_mark_opens_its_log_and_its_command(visit, served):
    page = visit("pages/open.html", served, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="reproduces").last.click()
    expect(page.locator(":target pre")).to_be_in_viewport()
    expect(page.locator(":target")).to_contain_text("A later try failed")
    page.get_by_role("button", name="Copy the command").click()
    expect(page.locator(":target button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").startswith("repromatrix run --case=open")


@pytest.fixture(scope="module")
def readers_site(tmp_path_factory):
    """The address of a report with a bug for each of a reader's questions."""
    cases, records = [], []

    def case(name, settings=SYMPTOM, **options):
        cases.append(make_case(f"title = 'The {name} bug'\n{settings}", name=name, **options))
        return cases[-1]

    def measure(text, **options):
        records.extend(series(text, case=cases[-1], **options))

    issue = "issue = 'https://github.com/a/b/issues/1'"
    case("new", f"{SYMPTOM}\n{issue}\ntags = ['dynamo']", body="import torch\ntorch.compile(f)")
    measure("2.7.1:PPP 2.8.0:RRR 2.9.1:R")
    measure("2.9.1:R", python="3.12")
    case("way", "workaround-for = 'new'")
    measure("2.8.0:PPP 2.9.1:P")
    case("untried", "workaround-for = 'new'")
    measure("2.7.1:P")
    case("python")
    measure("2.7.1:PPP 2.9.1:P")
    measure("2.7.1:RRR 2.8.0:PPP", python="3.12")
    case("varied", f"{SYMPTOM}\nvary = {{ lib = ['1', '2'] }}")
    measure("2.7.1:RRR 2.8.0:PPP 2.9.1:P", vary=(("lib", "1"),))
    measure("2.7.1:PPP", vary=(("lib", "2"),))
    case("vision", dependencies=["torchvision"])
    for minor in range(3, 17):
        kinds, packages = "RRR" if minor < 6 else "PPP", (("torchvision", f"0.{minor + 15}.0"),)
        measure(f"2.{minor}.0:{kinds}", packages=packages)
    case("crash", "symptom = { signal = 'SIGABRT' }")
    abort, log = (Ending(1, signal="SIGABRT"), ProbeReport()), "what(): overflow\nframe #0: f\n"
    records += [observe(torch, abort, cases[-1], log=log) for torch in ("2.7.1", "2.9.1")]
    case("late")
    measure("2.9.1:R")

    results = results_of(records, cases[0], cases[1:])
    contents = ReportContents(list(map(results.verdict, cases)))
    return write_report(tmp_path_factory.mktemp("readers"), contents).parent.as_uri()


def test_bugs_that_need_torch_compile_have_a_mark_and_a_filter(visit, readers_site):
    page = visit("index.html", readers_site)
    expect(page.locator(".case:has(.tag) h3")).to_have_text(["The new bug"])
    page.get_by_label("torch.compile").select_option(label="Uses it")
    assert shown(page) == ["new", "way", "untried"]
    page.get_by_label("torch.compile").select_option(label="Does not use it")
    assert sorted(shown(page)) == ["crash", "late", "python", "varied", "vision"]


def test_the_headline_counts_the_rows_on_show_under_every_filter(visit):
    page = visit("index.html")
    sections = """sections => sections.map(one =>
        `${one.querySelectorAll(".case:not(.workaround)").length} ${one.dataset.words}`)"""
    for name, value, headline in [
        ("status", "", "On 2.16.0: 2 still broken, 2 fixed, 4 unknown"),
        ("status", "open", "On 2.16.0: 1 still broken"),
        ("tag", "dynamo", "On 2.16.0: 1 still broken, 1 fixed"),
        ("python", "3.12", "On 2.8.0, Python 3.12: 1 fixed"),
    ]:
        page.locator(f"[name={name}]").select_option(value)
        expect(page.locator("h1")).to_have_text(headline)
        assert headline.endswith(
            ": " + ", ".join(page.locator(".group:visible").evaluate_all(sections))
        )
        expect(page.get_by_text("Since the previous run")).to_be_visible(visible=not value)
        page.locator(f"[name={name}]").select_option("")


def test_under_a_python_filter_a_row_stands_where_the_headline_counts_it(visit, readers_site):
    page = visit("index.html?python=3.12", readers_site)
    expect(page.locator("h1")).to_have_text("On 2.9.1, Python 3.12: 1 still broken, 1 unknown")
    # It is fixed on this Python, which has no result on 2.9.1.
    expect(page.locator("[data-group=unknown] h3")).to_have_text(["The python bug"])


def test_a_move_counts_every_bug_of_its_target_and_an_offer_has_its_own_list(visit, readers_site):
    page = visit("upgrade.html?from=2.7.1&to=2.9.1&bug=varied", readers_site)
    expect(page.locator("#remaining")).to_have_text(
        "After this move you have 3 known bugs: 1 new, 1 on both versions and 1 possibly new."
    )
    expect(page.locator("[data-effect=may-break] a")).to_have_text(["The late bug"])
    offer = page.locator("#offer div").first
    expect(offer).to_contain_text("2.8.0 fixes it, but breaks 1 other case (both versions have 1")
    expect(offer.locator("li")).to_have_text(["Breaks: The new bug"])
    expect(page.locator("h2:visible")).to_contain_text(
        ["The nearest fix from 2.7.1", "Upgrade from 2.7.1 to 2.9.1"]
    )


def test_a_constraint_and_a_comment_name_what_the_bug_depends_on(visit, readers_site):
    page = visit("index.html", readers_site)
    for name, part, text in [
        ("python", "constraint", 'torch>=2.8.0; python_version != "3.11"'),
        ("varied", "constraint", "torch>=2.8.0  # for lib 1"),
        ("vision", "constraint", "torch>=2.6.0\ntorchvision>=0.21.0"),
        ("vision", "comment", "On 2.5.0, with torchvision 0.20.0:"),
        ("vision", "comment", "with torchvision 0.21.0 to 0.31.0 | ✓ passes |"),
        ("crash", "comment", "```text\nwhat(): overflow\ncrashed with SIGABRT\n```"),
    ]:
        page.goto(f"{readers_site}/pages/{name}.html")
        assert text in page.locator(f"#{part}").text_content()


def test_a_bug_that_is_not_fixed_says_what_to_do_and_what_was_measured(visit, readers_site):
    page = visit("pages/new.html", readers_site)
    expect(page.locator(".timeline + p")).to_have_text(
        "CPU, Python 3.11, Python 3.12 (only on 2.9.1)"
    )
    for words in (
        "What to do on 2.9.1 The last release known to be good is 2.7.1.",
        "Follow the bug at a/b#1.",
        "works on 2.8.0; was seen to work on 2.9.1 (in too few attempts to rule out luck)",
        "Tried on CPU, Python 3.11.",
        "not seen to work, since it has not run where new reproduces.",
    ):
        expect(page.locator(".advice")).to_contain_text(words)
    page.goto(f"{readers_site}/pages/crash.html")
    expect(page.locator(".advice")).to_contain_text("No release is known to be free of it. No work")


def test_on_a_phone_a_grid_opens_on_the_change(visit, readers_site):
    page = visit("pages/vision.html", readers_site, viewport={"width": 360, "height": 2000})
    for mark in (page.locator(".grid .r").last, page.locator(".grid .p").first):
        box = mark.bounding_box()
        middle = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
        assert mark.evaluate("(mark, at) => document.elementFromPoint(...at) === mark", middle)


def test_a_double_click_copies_what_one_click_does(visit, served):
    page = visit("pages/varied.html", served, permissions=["clipboard-read", "clipboard-write"])
    button = page.locator("[data-copy=comment]")
    end = {"x": button.bounding_box()["width"] - 20, "y": 10}
    button.dblclick(position=end, delay=50)
    expect(button).to_have_text("Copied")
    assert button.bounding_box()["width"] > end["x"], "a slower second click must hit it too"
    assert page.evaluate("navigator.clipboard.readText()") == page.text_content("#comment")


def test_old_data_looks_old(visit):
    page = visit("index.html")
    page.clock.set_fixed_time("2026-03-02T12:00:00Z")
    page.reload()
    expect(page.locator("time.old")).to_have_text("2026-01-01 (60 days ago)")


def test_it_reads_without_javascript(visit):
    page = visit("index.html", java_script_enabled=False)
    expect(page.locator(".case:visible")).to_have_count(9)
    expect(page.locator("form")).to_be_hidden()
    page.get_by_role("link", name="Upgrade").click()
    expect(page.locator("#move")).to_have_text("Upgrade from 2.8.0 to 2.16.0")
    expect(page.locator("#measured")).to_contain_text("breaks 1")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
@pytest.mark.parametrize("path", PAGES)
def test_axe_finds_nothing_and_nothing_overflows(visit, path, scheme, width):
    if not AXE.exists():
        pytest.skip("needs axe-core: npm install --no-save --prefix . axe-core")
    page = visit(
        path, color_scheme=scheme, viewport={"width": width, "height": 3000}, bypass_csp=True
    )
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run()")["violations"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in found] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
