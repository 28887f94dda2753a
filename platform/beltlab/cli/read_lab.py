"""`beltlab read-lab`: what an import would read."""

import json
import sys
from argparse import Namespace

from beltlab.lab_reader.answers import parse_answers
from beltlab.lab_reader.files import read_lab_file
from beltlab.lab_reader.grids import MAX_BYTES
from beltlab.lab_reader.mapping import read_mapping
from estimators.files.disk import naming, read_file, write_file


def run(arguments: Namespace) -> None:
    answers = parse_answers(arguments.assume)
    mapping = read_mapping(arguments.mapping) if arguments.mapping else None
    with naming(arguments.file):
        proposal, sheet = read_lab_file(read_file(arguments.file, MAX_BYTES), answers, mapping)
    if arguments.save_mapping:
        text = json.dumps(proposal.mapping.as_json(), indent=2, ensure_ascii=False)
        write_file(arguments.save_mapping, text.encode())

    unsure = list(proposal.unsure)
    for key, (question, answer) in sheet.assumed.items():
        if key not in answers:
            unsure.append(f"{question.text} It is read with {key}={answer}.")
    for text in unsure:
        print(f"Unsure: {text}", file=sys.stderr)
    if sheet.lacks_codes:
        print("The file names no sample. Give its code with --assume sample=CODE", file=sys.stderr)
    for note in sheet.notes:
        print(note, file=sys.stderr)
    for problem in sheet.left_out:
        print(f"Left out: {problem}", file=sys.stderr)

    if arguments.json:
        results = [reading.as_json() for reading in sheet.results]
        problems = [problem.as_json() for problem in sheet.problems]
        if sheet.lacks_codes:
            unsure.append("The file names no sample.")
        print(json.dumps({"results": results, "problems": problems, "unsure": unsure}))
        return
    for reading in sheet.results:
        print(f"{reading.sample}: {reading}")
    for problem in sheet.problems:
        print(problem)
