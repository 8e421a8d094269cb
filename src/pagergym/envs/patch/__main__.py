"""Write the healthy source to a folder, for the authors of scenarios to make diffs against."""

import argparse
from pathlib import Path

from pagergym.envs.patch.source.healthy import healthy_source


def main() -> None:
    """Write the source to the folder on the command line."""
    parser = argparse.ArgumentParser("python -m pagergym.envs.patch", description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder that does not exist yet")
    folder = parser.parse_args().folder
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        parser.error(f"{folder} cannot be made: {error.strerror}")
    for name, text in healthy_source().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
