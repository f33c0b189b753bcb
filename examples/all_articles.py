"""Redraw the articles' plots, with a page that shows each beside our committed one.

Stop it at any time, and run the same command again to go on. A Pendulum run that was cut
short starts afresh.
"""

import argparse
import html
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

EXAMPLES = Path(__file__).resolve().parent
FIGURES = EXAMPLES.parent / "docs" / "figures"


class Plot(NamedTuple):
    title: str
    script: str
    drawn: str  # the file that the script writes
    committed: str
    quick: str  # the script's arguments in quick mode
    final_epsilon: str = ""  # where one script draws two plots
    resumes: bool = True  # False if the script can only start again

    @property
    def name(self) -> str:
        return f"{self.script}_{self.final_epsilon}".rstrip("_")

    def arguments(self, quick: bool) -> list[str]:
        arguments = []
        if self.final_epsilon:
            arguments += ["--final-epsilon", self.final_epsilon]
        if quick:
            arguments += self.quick.split()
        return arguments


PLOTS = [
    Plot(
        "The Rainbow article: Pendulum from vectors",
        "pendulum_vector",
        "reward.png",
        "pendulum_vector.png",
        "--steps 15000",
        resumes=False,
    ),
    Plot(
        "The Rainbow article: Pendulum from images",
        "pendulum_image",
        "reward.png",
        "pendulum_image.png",
        "--steps 4800",
        resumes=False,
    ),
    Plot(
        "The CartPole PER article, with the final epsilon that it prints",
        "cartpole_per",
        "comparison.png",
        "cartpole_per_printed.png",
        "--episodes 500 --seeds 1",
        final_epsilon="0.5",
    ),
    Plot(
        "The CartPole PER article, with the final epsilon of its author's code",
        "cartpole_per",
        "comparison.png",
        "cartpole_per.png",
        "--episodes 700 --seeds 1",
    ),
    Plot(
        "The TD-error memory article",
        "td_error_memory",
        "comparison.png",
        "td_error_memory.png",
        "--steps 6000 --seeds 1",
    ),
    Plot("The replay chapter", "why_replay", "corridor.png", "corridor.png", "--seeds 3"),
    Plot("The Breakout article", "breakout_train", "breakout.png", "breakout.png", "--steps 40000"),
]

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>The articles' plots</title>
<style>
  body {{ font-family: sans-serif; max-width: 90em; margin: auto; padding: 1em }}
  section {{ display: grid; grid-template-columns: 1fr 1fr }}
  img {{ max-width: 100% }}
</style>
<h1>The articles' plots</h1>
<p>Every curve is a run of rainbow_keras, unless it is marked as published. None is an article's own
figure. Quick runs stop early, so compare them with the start of the committed plot.</p>
{sections}
</html>
"""
SECTION = """<h2>{title}</h2>
<section>
  <figure><figcaption>Yours: <code>{command}</code></figcaption>{yours}</figure>
  <figure><figcaption>Committed</figcaption>{committed}</figure>
</section>
"""


def redraw(plot: Plot, arguments: list[str], out: Path) -> bool:
    """Runs the plot's script, unless it has run to its end before. Returns False if it fails."""
    picture = out / f"{plot.name}.png"
    if picture.exists():
        return True
    folder = out / plot.name
    command = [sys.executable, str(EXAMPLES / f"{plot.script}.py"), *arguments]
    command += ["--out", str(folder)]
    if not plot.resumes:
        command.append("--overwrite")
    if subprocess.run(command).returncode != 0:
        return False
    shutil.copyfile(folder / plot.drawn, picture)
    return True


def section(plot: Plot, arguments: list[str], drawn: bool) -> str:
    title = html.escape(plot.title)
    yours = f'<img src="{plot.name}.png" alt="{title}">'
    return SECTION.format(
        title=title,
        command=" ".join([f"python examples/{plot.script}.py", *arguments]),
        yours=yours if drawn else "<p>The script failed.</p>",
        committed=f'<img src="committed/{plot.name}.png" alt="{title}">',
    )


def main() -> None:
    scripts = list(dict.fromkeys(plot.script for plot in PLOTS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="short runs: minutes, not hours")
    parser.add_argument("--only", nargs="+", choices=scripts, default=scripts)
    parser.add_argument("--out", type=Path, default=Path("runs/all_articles"))
    options = parser.parse_args()
    if not FIGURES.is_dir():
        parser.error("The committed plots are missing. Run this script in a checkout.")

    out = options.out / ("quick" if options.quick else "full")
    (out / "committed").mkdir(parents=True, exist_ok=True)
    sections = []
    failed = []
    for plot in PLOTS:
        if plot.script not in options.only:
            continue
        print(f"\n== {plot.title}", flush=True)
        arguments = plot.arguments(options.quick)
        drawn = redraw(plot, arguments, out)
        if not drawn:
            failed.append(plot.name)
        shutil.copyfile(FIGURES / plot.committed, out / "committed" / f"{plot.name}.png")
        sections.append(section(plot, arguments, drawn))
        (out / "index.html").write_text(PAGE.format(sections="".join(sections)), encoding="utf-8")
    print(f"\nOpen {out / 'index.html'}")
    if failed:
        raise SystemExit(f"These scripts failed; see above: {', '.join(failed)}")


if __name__ == "__main__":
    main()
