from django.db.backends.sqlite3 import base

from beltlab.databases.long_writes import TimesWrites


class DatabaseWrapper(TimesWrites, base.DatabaseWrapper):
    pass
