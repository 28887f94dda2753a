from django.db.backends.postgresql import base

from beltlab.databases.long_writes import TimesWrites


class DatabaseWrapper(TimesWrites, base.DatabaseWrapper):
    pass
