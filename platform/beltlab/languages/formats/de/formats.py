"""Keeps Django from localising a bare value, which may be in an SVG, an attribute or an input.

What people read goes through `numbers.py` and `dates.py` instead.
"""

from django.conf.locale.en_GB import formats as english

DECIMAL_SEPARATOR = english.DECIMAL_SEPARATOR
THOUSAND_SEPARATOR = english.THOUSAND_SEPARATOR
DATE_INPUT_FORMATS = english.DATE_INPUT_FORMATS
DATETIME_INPUT_FORMATS = english.DATETIME_INPUT_FORMATS
