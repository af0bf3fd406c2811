"""Writes an experiment for a problem: start.py FOLDER PROBLEM [SOLUTION...].

Its last line of output is JSON, with the `experiment` or a `refusal`.
"""

import json
import sys
from pathlib import Path

from starter import Refusal


def experiment_for(folder: str, problem: Path, solutions: list[Path]) -> str:
    if problem.suffix.lower() == ".json":
        from from_definition import starter_for_definition

        return starter_for_definition(problem, solutions, folder).text()
    from from_model import starter_for_model  # this imports PyTorch, which takes seconds

    return starter_for_model(problem, solutions).text()


def main(folder: str, problem: str, *solutions: str) -> None:
    try:
        answer = {"experiment": experiment_for(folder, Path(problem), [*map(Path, solutions)])}
    except Refusal as refusal:
        answer = {"refusal": str(refusal)}
    except OSError as error:
        answer = {"refusal": f"cannot use {error.filename}: {error.strerror}; check the path"}
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
