import importlib.metadata
import re
import shutil
import site
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
# What the notebooks read from an installed package, and one script to try it with.
SHIPPED_EXAMPLES = [
    "blind_cliffwalk.py",
    "pendulum_vector.py",
    "uneven_replay.py",
    "why_replay.py",
    "pretrained/breakout-full",
    "results/article_as_printed/curves",
    "results/cartpole_per",
    "results/catch",
    "results/pendulum_image",
    "results/pendulum_vector",
    "results/td_error_memory",
]


def read(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


def requirements() -> list[str]:
    lines = [line for line in read("requirements.txt").splitlines() if line and line[0] != "#"]
    if has_pygame():
        # pygame-ce installs its files under the same names, and would overwrite Colab's pygame.
        return [line for line in lines if not line.startswith("pygame-ce")]
    return lines


def has_pygame() -> bool:
    # pip takes the installed packages off sys.path while it builds, so this names their folders.
    return any(importlib.metadata.distributions(name="pygame", path=site.getsitepackages()))


class BuildWithExamples(build_py):
    """Puts some examples inside the package, so that notebooks have them without a checkout."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            copy = Path(self.build_lib, "rainbow_keras", "_examples")
            shutil.rmtree(copy, ignore_errors=True)
            for name in SHIPPED_EXAMPLES:
                source = ROOT / "examples" / name
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                if source.is_dir():
                    shutil.copytree(source, copy / name)
                else:
                    shutil.copy(source, copy / name)


setup(
    cmdclass={"build_py": BuildWithExamples},
    name="rainbow_keras",
    version=re.findall(r'__version__ = "(.+)"', read("rainbow_keras/__init__.py"))[0],
    description="Rainbow DQN for Keras 3, with the keras-rl interface",
    long_description=read("README.md"),
    long_description_content_type="text/markdown",
    license="MIT",
    packages=find_packages(include=["rainbow_keras", "rainbow_keras.*"]),
    package_data={"rainbow_keras": ["py.typed", "*.pyi"]},
    python_requires=">=3.11",
    install_requires=requirements(),
    extras_require={
        "minari": ["minari[hdf5]>=0.5"],
        "pettingzoo": ["pettingzoo>=1.28,<2"],
        "ray": ["ray>=2.61,<3"],
        "tensorboard": ["tensorboard>=2.20"],
        "tune": ["optuna>=4,<6", "tomli-w>=1.1"],
        "test": [
            "pytest>=8",
            "pytest-xdist>=3.6",
            "hypothesis>=6.100",
            "nbclient>=0.10",
            "ipykernel>=6.17",
            "ai-edge-litert>=2",
        ],
        "docs": [
            "mkdocs-material>=9.6,<10",
            "mkdocstrings[python]>=0.30",
            "nbconvert>=7.16",
            "latex2mathml>=3.77",
        ],
        "lint": ["ruff>=0.17,<0.18", "mypy>=2.5,<2.6", "import-linter>=2.18"],
    },
    entry_points={"console_scripts": ["rainbow-keras = rainbow_keras.cli:main"]},
)
