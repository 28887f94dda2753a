"""`beltlab messages`: brings each language's catalogue up to date with a checkout."""

from argparse import Namespace
from pathlib import Path

from beltlab.languages.catalogue import TRANSLATED, catalogue_of, path_of
from beltlab.languages.extracting import messages_in, update
from estimators.errors import BadInput


def run(arguments: Namespace) -> None:
    root = Path(__file__).parents[3]
    if not (root / "manage.py").exists():
        raise BadInput("Run 'python3 manage.py messages' in a checkout.")
    messages = messages_in(root)
    for language in TRANSLATED:
        catalogue = catalogue_of(language)
        update(catalogue, messages)
        catalogue.save()
        lacking = len(catalogue.untranslated_entries())
        print(f"{path_of(language)}: {len(catalogue)} messages, {lacking} to translate")
