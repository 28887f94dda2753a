"""What the screen's choosers offer, in words."""

from django.utils.translation import gettext_lazy as _

from beltlab.lab_reader.mapping import Role
from frontend.mapping.pans import PAN

ROLE_GROUPS = {
    _("Any test"): {
        Role.IGNORE: _("Not used"),
        Role.SAMPLE: _("Sample code"),
    },
    _("Sieving"): {
        Role.SIZE: _("Sieve size"),
        Role.PASSING: _("Passing"),
        Role.RETAINED: _("Mass retained"),
        Role.RETAINED_PCT: _("% retained"),
        Role.CUMULATIVE: _("Cumulative mass retained"),
        Role.CUMULATIVE_PCT: _("Cumulative % retained"),
        Role.SIEVE_VALUE: _("Sieve value"),
        Role.UPPER_EDGE: _("Class below this size"),
        Role.DRY_MASS: _("Dry mass before washing"),
        Role.WASHED_MASS: _("Dry mass after washing"),
        Role.WASH_LOSS: _("Mass washed out"),
        Role.TOTAL_MASS: _("Total mass"),
    },
    _("Weighing"): {
        Role.MASS: _("Net mass"),
        Role.GROSS: _("Gross mass"),
        Role.TARE: _("Tare"),
        Role.MOISTURE: _("Moisture, %"),
        Role.BASIS: _("Wet or dry"),
        Role.STARTS: _("Start of weighing"),
        Role.ENDS: _("End of weighing"),
    },
    _("Spectrograph"): {
        Role.COPPER: _("Copper"),
        Role.CUO: _("CuO"),
        Role.CU2O: _("Cu2O"),
        Role.OTHER_ELEMENT: _("Another element"),
        Role.ELEMENT: _("Name of the element"),
        Role.CONTENT: _("Content of that element"),
        Role.QUALIFIER: _("Below-limit flag"),
        Role.BURN: _("Burn"),
    },
    _("Details"): {
        Role.UNIT: _("Unit"),
        Role.SAMPLED: _("Sampled on or at"),
        Role.DATE: _("Date of the test"),
        Role.TEST: _("Repeat test"),
        Role.STREAM: _("Belt"),
        Role.PURPOSE: _("Purpose"),
        Role.STATUS: _("Status"),
        Role.LABEL: _("What the row holds"),
    },
}
ROLE_LABELS = {role: label for group in ROLE_GROUPS.values() for role, label in group.items()}
ROLE_GROUPS_WITH_PAN = {**ROLE_GROUPS, _("Beside the sieves"): {PAN: _("The pan")}}

ROW_LABELS = {
    "heading": _("Headings"),
    "sizes": _("Sieve sizes"),
    "result": _("Results"),
    "pan": _("The pan"),
    "skip": _("Not used"),
    "end": _("The table has ended"),
}
UNIT_LABELS = {
    "": _("No unit"),
    "g": "g",
    "kg": "kg",
    "t": "t",
    "lb": "lb",
    "mg": "mg",
    "pct": "%",
    "permille": "‰",
    "ppm": "ppm",
    "ppb": "ppb",
}
SWITCH_LABELS = {
    "fractions": _("Sieve values are fractions: 1 is 100 %"),
    "codes_carry_down": _("A row without a code belongs to the code before it"),
    "rows_are_tests": _("Rows with the same code are repeat tests"),
    "sheet_is_code": _("A sheet's name is its sample's code"),
    "only_this_sheet": _("Read only this sheet, not others with the same headings"),
}
"""By the field of `Table`."""
BASIS_LABELS = {"": _("Not stated"), "wet": _("Wet"), "dry": _("Dry")}
