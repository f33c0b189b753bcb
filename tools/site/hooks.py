"""MkDocs calls these, to make a site of files that are written to be read in a checkout."""

import html
import posixpath
import re
from pathlib import Path

import api_page
import notebook_page
from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
PAGES = ("*.md", "docs/*.md", "notebooks/README.md", "examples/**/README.md")
LINK_TO_CODE = re.compile(r"\]\(([^)#:]+\.pyi?)\)")
GLOSSARY_ROW = re.compile(r"^\| \*\*(.+?)\*\* \| (.+) \|$", re.MULTILINE)
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


class GeneratedPage(File):
    """Markdown under the name of the notebook or the source file that it shows."""

    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Files([file for file in files if file.src_dir != config.docs_dir])  # the theme's own
    pages = sorted(path for pattern in PAGES for path in ROOT.glob(pattern))
    for path in [*pages, *ROOT.glob("docs/figures/*")]:
        name = path.relative_to(ROOT).as_posix()
        site.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))

    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        markdown, pictures = notebook_page.render(path)
        site.append(GeneratedPage.generated(config, f"notebooks/{path.name}", content=markdown))
        for name, picture in pictures.items():
            site.append(File.generated(config, f"notebooks/{name}", content=picture))

    for name in sorted({name for page in pages for name in _linked_code(page)}):
        code = (ROOT / name).read_text(encoding="utf-8")
        markdown = f"---\nsearch:\n  exclude: true\n---\n# `{name}`\n\n````python\n{code}````\n"
        hidden = InclusionLevel.NOT_IN_NAV
        site.append(GeneratedPage.generated(config, name, content=markdown, inclusion=hidden))
    return site


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri == "docs/api.md":
        return api_page.with_docstrings(markdown)
    if page.file.src_uri == "docs/glossary.md":
        return markdown
    return f"{markdown}\n\n{_tooltips()}"


def on_page_content(content: str, **_: object) -> str:
    """Browsers draw MathML by themselves, so the formulas need no script."""

    def as_mathml(formula: re.Match[str]) -> str:
        display = "block" if formula[1] == "div" else "inline"
        return convert(html.unescape(formula[2]), display=display)

    return FORMULA.sub(as_mathml, content)


def _linked_code(page: Path) -> list[str]:
    folder = page.parent.relative_to(ROOT).as_posix()
    targets = LINK_TO_CODE.findall(page.read_text(encoding="utf-8"))
    return [posixpath.normpath(posixpath.join(folder, target)) for target in targets]


def _tooltips() -> str:
    """The glossary's less common terms, as Markdown that shows a term's meaning on hover."""
    glossary = (ROOT / "docs" / "glossary.md").read_text(encoding="utf-8")
    _, _, less_common = glossary.partition("## Learning")
    lines = []
    for term, meaning in GLOSSARY_ROW.findall(less_common):
        plain = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", meaning).replace("`", "")
        lines.append(f"*[{term}]: {plain}")
    return "\n".join(lines)
