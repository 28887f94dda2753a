"""`beltlab read-lab`: what an import would read."""

import json
from argparse import Namespace
from dataclasses import asdict

from beltlab.lab.reading.plain import MAX_BYTES, read_lab_file
from estimators.files import naming, read_file


def run(arguments: Namespace) -> None:
    with naming(arguments.file):
        sheet = read_lab_file(read_file(arguments.file, MAX_BYTES))
    if arguments.json:
        results = [reading.as_json() for reading in sheet.results]
        print(json.dumps({"results": results, "problems": list(map(asdict, sheet.problems))}))
        return
    for reading in sheet.results:
        print(f"{reading.sample}: {reading}")
    for problem in sheet.problems:
        print(problem)
