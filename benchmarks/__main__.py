"""Measure the advisor's claims. Finished measurements are kept in the work folder; delete it to start afresh."""

import argparse
import os
from pathlib import Path

from benchmarks.harness import ONE_THREAD

os.environ.update(ONE_THREAD)


def main() -> None:
    from benchmarks.calibration import calibrate
    from benchmarks.claims import CLAIMS, Setting
    from benchmarks.gaps import gap_constants

    fittings = {"calibrate": lambda work, data: calibrate(work), "gap_constants": gap_constants}
    claims = {claim.__name__: claim for claim in CLAIMS}
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["all", *claims, *fittings])
    parser.add_argument("--data", type=Path, help="the folder that holds suite/ and tables/")
    parser.add_argument("--work", type=Path, default=Path("runs/benchmarks"))
    arguments = parser.parse_args()
    setting = Setting(arguments.work.resolve(), arguments.data)
    setting.work.mkdir(parents=True, exist_ok=True)
    for part in claims if "all" in arguments.parts else arguments.parts:
        text = fittings[part](setting.work, setting.data) if part in fittings else claims[part](setting)
        print(f"## {part}\n\n{text}\n", flush=True)


if __name__ == "__main__":
    main()
