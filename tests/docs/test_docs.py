"""The manual's ``console`` and ``python`` examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import obligor
from obligor.models.catalogue import CATALOGUE

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(console|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def readers_folder(book_csv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    obligor.train(shutil.copy(book_csv, folder), effort="quick", out=folder / "run")
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(text_of(page))], ids=page_name
)
def test_the_examples_run(page, readers_folder, tmp_path, monkeypatch, command, request):
    monkeypatch.chdir(shutil.copytree(readers_folder, tmp_path / "here"))
    if page.name == "tutorial.md":
        shutil.copy(request.getfixturevalue("data") / "german/german.data", ".")
    if page.name == "panel-tutorial.md":
        shutil.copy(request.getfixturevalue("data") / "mortgage/panel.csv.gz", ".")
    if page.name == "related-tutorial.md":
        shutil.copytree(request.getfixturevalue("data") / "superlender", ".", dirs_exist_ok=True)
    names = {}
    for language, code in EXAMPLE.findall(text_of(page)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in re.findall(r"^\$ obligor (.*)", code.replace("\\\n", ""), re.MULTILINE):
            status, _, messages = command(*shlex.split(line, comments=True))
            assert status == 0, f"{line}\n{messages}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    pages = [*ROOT.glob("docs/*.md"), *ROOT.glob("docs/methods/*.md")]
    assert [name for name in map(page_name, pages) if name not in text_of(PAGES[0])] == []


def test_the_derived_files_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    for name, text in runpy.run_path(str(ROOT / "docs/write_reference.py"))["DERIVED"].items():
        assert text_of(ROOT / name) == text(), f"{name} is stale: run 'make docs'"


def test_every_model_is_described():
    assert [name for name in CATALOGUE if f"`{name}`" not in text_of(ROOT / "docs/models.md")] == []
