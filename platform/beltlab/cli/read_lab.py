"""`beltlab read-lab`: what an import would read."""

import json
import sys
from argparse import Namespace

from beltlab.lab_reader.asking import parse_answers
from beltlab.lab_reader.files import read_lab_file
from beltlab.lab_reader.grids import MAX_BYTES
from estimators.files.disk import naming, read_file


def run(arguments: Namespace) -> None:
    answers = parse_answers(arguments.assume)
    with naming(arguments.file):
        sheet = read_lab_file(read_file(arguments.file, MAX_BYTES), answers)

    for key, (question, answer) in sheet.assumed.items():
        if key not in answers:
            print(f"{question.text} It is read with {key}={answer}.", file=sys.stderr)
    for note in sheet.notes:
        print(note, file=sys.stderr)
    for problem in sheet.left_out:
        print(f"Left out: {problem}", file=sys.stderr)

    if arguments.json:
        results = [reading.as_json() for reading in sheet.results]
        problems = [problem.as_json() for problem in sheet.problems]
        print(json.dumps({"results": results, "problems": problems}))
        return
    for reading in sheet.results:
        print(f"{reading.sample}: {reading}")
    for problem in sheet.problems:
        print(problem)
