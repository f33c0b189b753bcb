"""Writes this checkout's git URL, and "Open in Colab" links, into the notebooks.

Run it once the project has a public remote. Then commit the notebooks and push them.
"""

import argparse
import re
import subprocess
from pathlib import Path
from urllib.parse import quote, urlsplit

import nbformat

ROOT = Path(__file__).resolve().parent.parent
COLAB = "https://colab.research.google.com/github"
LINK = re.compile(r"\s*\[Open in Colab\]\(.*?\)")


def git(checkout: Path, *arguments: str) -> str:
    """What git prints, or "" if it fails."""
    command = ["git", "-C", str(checkout), *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def public_url(remote: str) -> str:
    """The remote's address over HTTPS, without the user name or token that it may hold."""
    short_form = re.fullmatch(r"(?:[^/]+@)?([^:/@]{2,}):(?!//)/?(.+)", remote)  # git@host:path
    parts = urlsplit(f"ssh://{short_form[1]}/{short_form[2]}" if short_form else remote)
    if parts.scheme not in ("http", "https", "ssh", "git") or not parts.hostname:
        raise ValueError("The remote is a folder, which Colab cannot reach. Add a public remote.")
    port = f":{parts.port}" if parts.port and parts.scheme == "https" else ""
    return f"https://{parts.hostname}{port}{quote(parts.path.rstrip('/'), safe='/%~')}"


def colab_link(url: str, branch: str, notebook: Path) -> str:
    """Colab opens notebooks from GitHub alone, so any other host gets no link."""
    parts = urlsplit(url)
    if parts.hostname != "github.com":
        return ""
    repository = parts.path.removesuffix(".git")
    return f"[Open in Colab]({COLAB}{repository}/blob/{quote(branch)}/notebooks/{notebook.name})"


def stamp(path: Path, source: str, link: str) -> None:
    notebook = nbformat.read(path, as_version=4)
    install, introduction = notebook.cells[:2]
    install.source = re.sub(r'(?m)^SOURCE = ".*?"', f'SOURCE = "{source}"', install.source)
    title, _, text = LINK.sub("", introduction.source).partition("\n\n")
    introduction.source = "\n\n".join(part for part in (title, link, text) if part)
    nbformat.write(notebook, path)


def stamp_index(page: Path, links: dict[str, str]) -> None:
    """Puts each notebook's link after its name, in the table of notebooks."""
    text = LINK.sub("", page.read_text(encoding="utf-8"))
    for name, link in links.items():
        text = text.replace(f"]({name})", f"]({name}) {link}".rstrip())
    page.write_text(text, encoding="utf-8")


def stamp_all(checkout: Path, remote_name: str) -> str:
    """Returns the URL."""
    remote = git(checkout, "remote", "get-url", "--", remote_name)
    if not remote:
        raise ValueError(f"There is no remote {remote_name!r}. Add it with `git remote add`.")
    branch = git(checkout, "branch", "--show-current")
    if not branch:
        raise ValueError("No branch is checked out. Switch to the one that readers should get.")
    url = public_url(remote)
    links = {}
    for path in sorted(checkout.glob("notebooks/*.ipynb")):
        links[path.name] = colab_link(url, branch, path)
        stamp(path, f"{url}@{quote(branch)}", links[path.name])
    stamp_index(checkout / "notebooks" / "README.md", links)
    if not any(links.values()):
        print("Colab opens notebooks from GitHub alone, so these have no link to it.")
    return url


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--remote", default="origin")
    try:
        print(f"The notebooks now install from {stamp_all(ROOT, parser.parse_args().remote)}")
    except ValueError as error:
        parser.error(str(error))
