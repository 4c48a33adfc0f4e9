"""The report in real Chromium, from files and from a server under a sub-path."""

import itertools
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from repromatrix.report.labels import by_urgency
from repromatrix.report.markdown import comment
from repromatrix.report.strips import notable_versions
from repromatrix.report.upgrade import sort_by_effect
from support.sample import HOSTILE
from support.workspace import REPOSITORY

AXE = REPOSITORY / "node_modules/axe-core/axe.min.js"
PAGES = [
    "index.html",
    "pages/regressed.html",
    "pages/varied.html",
    "upgrade.html",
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
    assert shown(page) == ["regressed", "fixed"]
    page.get_by_label("Search").fill("RANK a/b#1")
    page.reload()
    assert shown(page) == ["fixed"]
    expect(page.locator(".group:visible h2")).to_have_text(["Fixed"])
    page.get_by_label("Status").select_option("open")
    page.get_by_role("link", name="Clear the filters").click()
    expect(page.locator("#count")).to_have_text("9 of 9 cases")
    page.get_by_label("Tag").select_option(HOSTILE)
    page.locator(".case:visible .title").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)


def test_a_device_or_python_filter_shows_that_history(visit):
    page = visit("index.html?device=cpu&q=gpu-only")
    expect(page.locator(".where:visible").first).to_have_text("CPU, Python 3.11: not reproduced")
    page = visit("index.html?python=3.12&q=rank")
    expect(page.locator(".where:visible")).to_have_text(["CPU, Python 3.12: fixed in 2.8.0"])
    assert shown(visit("index.html?python=3.99")) == []


def test_the_version_headers_stay_in_view(visit):
    page = visit("index.html", viewport={"width": 1200, "height": 300})
    page.locator(".case").last.scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 500
    expect(page.locator(".versions")).to_be_in_viewport(ratio=1)


def test_the_upgrade_view_agrees_with_the_python_rules_on_every_pair(visit, findings):
    verdicts, page = by_urgency(findings.verdicts), visit("upgrade.html")
    read = """sections => Object.fromEntries(sections.map(section => [section.dataset.effect,
        [...section.querySelectorAll("li p")].map(p => [p.previousSibling.text, p.textContent])
    ]))"""
    for start, end in itertools.permutations(notable_versions(verdicts), 2):
        page.get_by_label("From").select_option(start)
        page.get_by_label("To torch").select_option(end)
        assert page.locator("[data-effect]").evaluate_all(read) == {
            effect: [[one.verdict.case.title or one.verdict.case.id, one.note] for one in moved]
            for effect, moved in sort_by_effect(verdicts, start, end).items()
        }


def test_a_release_page_links_to_its_upgrade(visit):
    page = visit("releases/2.8.0.html")
    page.get_by_role("link", name="Upgrade from 2.7.1").click()
    expect(page.locator("#outcome")).to_have_text(
        "From 2.7.1 to 2.8.0: breaks 0, fixes 2, leaves broken 1, leaves unmeasured 4."
    )
    expect(page.locator("#coverage")).to_contain_text("3 of 8 cases had no conclusive result")
    unknown = visit("upgrade.html?from=1.0&to=2.8.0").locator("#outcome")
    expect(unknown).to_contain_text("fixes 0, leaves broken 0, leaves unmeasured 8")


def test_the_copy_buttons_fill_the_clipboard(visit, served, findings):
    page = visit("pages/varied.html", served, permissions=["clipboard-read", "clipboard-write"])
    (verdict,) = (one for one in findings.verdicts if one.case.id == "varied")
    for label, text in {
        "Copy the constraint": "torch!=2.7.*",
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
    expect(page.locator("#outcome")).to_contain_text("From 2.8.0 to 2.16.0: breaks 1")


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
