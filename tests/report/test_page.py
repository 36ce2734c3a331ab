import shutil

import pytest
from playwright.sync_api import sync_playwright

from cosmogen_esr import open_catalogue, write_report
from tests.catalogue.samples import FORMAT_1, HOSTILE, made_up

pytestmark = [
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH"),
    pytest.mark.filterwarnings("ignore:Glyph"),  # the font has no escape character
]
LABEL = HOSTILE.replace("/", "")
THICK_CURVES = """() => [...document.querySelectorAll(".curve")]
    .filter((curve) => parseFloat(getComputedStyle(curve.firstElementChild).strokeWidth) > 2)
    .map((curve) => Number(curve.dataset.model))"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    catalogue = open_catalogue(made_up(folder / LABEL, note=HOSTILE, data=LABEL))
    return write_report(catalogue, folder / "report.html", title=f"</title>{HOSTILE}")


@pytest.fixture
def page(browser, file):
    """The open report. Whatever a test does, it must log nothing and ask for nothing."""
    with browser.new_context(offline=True) as context:
        page, messages, requests = context.new_page(), [], []
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", lambda error: messages.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        yield page
    assert messages == []
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]


def listed(page):
    rows = page.locator("#board tbody tr:visible").all()
    return [int(row.get_attribute("data-model")) for row in rows]


def chosen(page):
    return " ".join(page.inner_text("#chosen").split())


def test_it_opens_with_the_finding(page):
    finding = page.inner_text("#finding")
    for part in (
        "the best by description length is w(a) = D/a at D = −0.7",
        "Δχ² = −8.0 with 1 more parameter, and a description that is 0.9 nats shorter",
        "No other model ties",
        "ΛCDM would take place 2",
        "confirmed in CLASS, as were 2 other models",
        "exclude the best model",
    ):
        assert part in finding


def test_it_has_every_figure_and_the_reasons_for_rejection(page):
    counts = [page.locator(f"#{name} svg").count() for name in ("funnel", "pareto", "population")]
    assert counts == [1, 1, 4]
    assert "w is positive at early times" in page.inner_text("#funnel")
    assert "Prior: D and D2 uniform in [-3, 3]" in page.inner_text("#population")


def test_formulas_are_typeset(page):
    above, below = (x.bounding_box() for x in page.locator("tr[data-model='11'] mfrac > *").all())
    assert above["y"] + above["height"] <= below["y"]


def test_a_heading_sorts_both_ways_with_empty_cells_last(page):
    assert listed(page) == [11, 2, 12, 40, 5]
    page.get_by_role("button", name="Δχ²", exact=True).click()
    assert listed(page) == [12, 40, 11, 5, 2]
    heading = page.locator("#board th", has=page.get_by_text("D", exact=True))
    heading.click()
    assert listed(page) == [12, 5, 11, 40, 2]
    heading.click()
    assert listed(page) == [40, 11, 5, 12, 2]


def test_search_narrows_the_leaderboard(page):
    for query, expected in (("ln( a*D )", [40]), ("class", [11, 2, 12]), ("12", [12]), ("zz", [])):
        page.fill("#search", query)
        assert listed(page) == expected
        assert page.inner_text("#count") == f"{len(expected)} of 5"
    page.fill("#search", "")
    assert len(listed(page)) == 5


def test_choosing_a_row_shows_its_histories_residuals_and_fit(page):
    assert page.evaluate(THICK_CURVES) == [11] * 4  # ρ, w and two panels of residuals
    page.click("tr[data-model='12']")
    assert page.evaluate(THICK_CURVES) == [12] * 4
    assert "D = −1.60 ± 0.25" in chosen(page)
    assert "D = −0.7" not in chosen(page)
    page.keyboard.press("ArrowDown")
    assert page.evaluate(THICK_CURVES) == [40] * 4
    assert "evolved in generation 3, from model 11" in chosen(page)


def test_a_title_a_note_and_names_stay_text(page):
    assert page.evaluate("[window.ran, document.scripts.length]") == [None, 1]
    assert page.text_content("head title") == page.text_content("h1") == f"</title>{HOSTILE}"
    assert page.text_content(".note") == HOSTILE
    assert LABEL in page.text_content("footer")


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_never_scrolls_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_without_scripts_it_shows_the_best_model(browser, file):
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        page = context.new_page()
        page.goto(file.as_uri())
        assert "D = −0.7" in chosen(page)
        assert page.evaluate(THICK_CURVES) == [11] * 4


def test_several_catalogues_are_compared(browser, cli, tmp_path):
    name = "<script>$x^$"
    copy, output = shutil.copytree(FORMAT_1, tmp_path / name), tmp_path / "both.html"
    assert cli("report", FORMAT_1, copy, "--output", output)[0] == 0
    page = browser.new_page(offline=True)
    page.goto(output.as_uri())
    assert name in page.text_content("#comparison")
    assert page.locator("#comparison svg").count() >= 3
    assert page.evaluate("document.scripts.length") == 1
    status, _, error = cli("report", FORMAT_1, made_up(tmp_path / "eos"), "--output", output)
    assert (status, "ansatz" in error) == (2, True)
