"""`beltlab read-lab`: what an import would read."""

import json
import sys
from argparse import Namespace

from beltlab.library.lab_files import read_lab


def run(arguments: Namespace) -> None:
    file = read_lab(
        arguments.file,
        assume=arguments.assume,
        mapping=arguments.mapping,
        save_mapping=arguments.save_mapping,
    )
    for text in file.guesses:
        print(f"Unsure: {text}", file=sys.stderr)
    if file.lacks_codes:
        print("The file names no sample. Give its code with --assume sample=CODE", file=sys.stderr)
    for note in file.notes:
        print(note, file=sys.stderr)
    for problem in file.left_out:
        print(f"Left out: {problem}", file=sys.stderr)

    if arguments.json:
        print(json.dumps(file.as_json()))
        return
    for result in file.results:
        print(result)
    for problem in file.problems:
        print(problem)
