"""A report of 500 simulated students in headless Chromium, with markup wherever users' text goes."""

import shutil
import time
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from hf_okt.cli import main
from hf_okt.courses.course import TestCase
from hf_okt.courses.formats.tables import course_to_frame
from hf_okt.courses.simulated.students import simulate_course

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")

MARKUP = """</template></script>"'><img src=x onerror=alert(1)><a href="x">{{ 7 }}&lt;</a>"""
STUDENT, PROBLEM, TEST = (f"{what} {MARKUP}" for what in ("student", "problem", "test"))
SHORT_ID = "<b>&lt;p</b>"
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
_OFF_THE_NETWORK = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def report(trained, tmp_path_factory):
    course = simulate_course(students=500)
    first, *_, last = course.problems.values()
    tests = (
        TestCase(TEST, f"\ninput {MARKUP}", f"expected {MARKUP}"),
        replace(last.tests[1], input=""),
        *last.tests[2:],
    )
    problems = {name: problem for name, problem in course.problems.items() if problem not in (first, last)}
    problems[SHORT_ID] = replace(first, id=SHORT_ID)
    problems[PROBLEM] = replace(last, id=PROBLEM, statement=f"statement {MARKUP}", tests=tests)
    rows = course.submissions.drop(columns="submission").replace({"problem": {first.id: SHORT_ID, last.id: PROBLEM}})
    rows = rows[rows["problem"] != PROBLEM].assign(term=MARKUP)
    rows["time"] -= rows.groupby("student")["time"].transform("min") - 1.7e9
    # With one early submission, this student is listed as quiet, and that program is on their page.
    own = pd.DataFrame([rows.iloc[0].to_dict() | {"student": STUDENT, "code": f"# code {MARKUP}\n"}])
    rows = pd.concat([rows[rows["student"] != "s500"], own])
    folder = tmp_path_factory.mktemp("page")
    table = course_to_frame(replace(course, submissions=rows, problems=problems))
    table.to_json(folder / "course.jsonl", orient="records", lines=True)
    flags = ["--problem", PROBLEM, "--term", MARKUP, "--max_programs", "2", "--max_new_tokens", "8"]
    main(["report", str(trained), "--data", str(folder / "course.jsonl"), "--output", str(folder / "r.html"), *flags])
    return folder / "r.html"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *_OFF_THE_NETWORK])


@pytest.fixture
def page(browser, report):
    """Whatever a test does, the page logs no error, opens no dialog and asks for no other file."""
    page, events = browser.new_page(viewport=LAPTOP, offline=True), []
    page.on("console", lambda message: events.append(message.text) if message.type in ("error", "warning") else None)
    page.on("pageerror", events.append)
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: events.append(request.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert events == [report.as_uri()]


def open_view(page, name):
    page.locator("nav").get_by_role("link", name=name).click()
    view = page.locator(f"[data-view={name.lower()}]")
    expect(view).to_be_visible()
    return view


def test_choosing_a_student_and_a_problem_shows_them(page):
    most_at_risk = page.locator("#at-risk tbody a").first
    name = most_at_risk.text_content()
    most_at_risk.click()
    student = page.locator("[data-view=student]")
    expect(student.locator("h2").first).to_contain_text(name)
    expect(student.locator(".diff figcaption").first).to_have_text("Predicted")
    expect(student.locator('.diff [data-sign="+"] .t-k').first).to_have_text("def")
    student.get_by_label("Student", exact=True).select_option("s250")
    expect(student.locator("h2").first).to_have_text("s250")
    expect(student.locator(".scatterlayer .trace")).to_have_count(3)
    student.get_by_label("Next student").click()
    expect(student.locator("h2").first).to_have_text("s251")
    page.go_back()
    expect(student.locator("h2").first).to_have_text("s250")

    problem = open_view(page, "Problem")
    problem.get_by_label("Problem", exact=True).select_option("product")
    expect(problem.locator("h2").first).to_have_text("product")
    assert problem.locator(".case").count() == len(simulate_course(students=1).problems["product"].tests)
    for position in (0, 6, 7):
        link = open_view(page, "Class").locator(".matrix thead a").nth(position)
        link.click()
        expect(problem.locator("h2").first).to_contain_text(link.text_content())
    expect(open_view(page, "Trust").locator(".js-plotly-plot")).to_have_count(3)


def test_markup_appears_as_text(page):
    expect(page.locator("header")).to_contain_text(MARKUP)
    page.locator("#quiet").get_by_role("link", name=STUDENT).click()
    student = page.locator("[data-view=student]")
    expect(student.locator("h2").first).to_contain_text(STUDENT)
    expect(student.locator(".program").last).to_contain_text(f"# code {MARKUP}")
    expect(student.locator(".xtick").first).to_have_text(SHORT_ID)
    student.locator(".chart").evaluate("chart => Plotly.Fx.hover(chart, {xval: 7})")
    expect(student.locator(".hoverlayer")).to_contain_text(MARKUP[-17:])
    problem = open_view(page, "Problem")
    expect(problem.locator(".prose")).to_have_text(f"statement {MARKUP}")
    shown = problem.locator(".case", has_text=TEST).locator("pre").all_text_contents()
    assert shown == [f"\ninput {MARKUP}", f"expected {MARKUP}"]
    expect(problem.locator(".case p")).to_have_text("empty")
    expect(open_view(page, "Trust").locator("#notes")).to_contain_text("<img src=x")
    assert page.locator("img, a[href=x], svg a").count() == 0


def test_500_students_can_be_searched_listed_and_leafed_through(page, report):
    rows = page.locator("#everyone tbody tr:not([hidden])")
    expect(rows).to_have_count(50)
    started = time.perf_counter()
    page.get_by_placeholder("Find a student").fill("S49")
    expect(rows).to_have_count(10)
    page.get_by_placeholder("Find a student").fill("")
    page.locator("#everyone").get_by_role("button", name="Show all 500").click()
    expect(rows).to_have_count(500)
    student = open_view(page, "Student")
    for number in range(2, 7):
        student.get_by_label("Next student").click()
        expect(student.locator("h2").first).to_contain_text(f"s{number:03}")
    assert time.perf_counter() - started < 20
    assert report.stat().st_size < 12e6


def test_no_view_is_wider_than_a_phone(page):
    page.set_viewport_size(PHONE)
    page.locator("#quiet tbody a").first.click()
    for name in ("Student", "Problem", "Trust", "Class"):
        open_view(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], name
    coming = page.locator(".matrix tbody .divide").first.bounding_box()
    assert 0 < coming["x"] < PHONE["width"] - coming["width"]
