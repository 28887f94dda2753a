from datetime import timedelta

from beltlab.jobs.kinds import CHORES, KINDS, Kind
from beltlab.reports import schedules

KINDS["issue report"] = Kind(schedules.issue_due, priority=7)
KINDS["mail report"] = Kind(schedules.mail_report, priority=7)
CHORES[schedules.ask_for_reports] = timedelta(minutes=5)
