"""The real settings, on a throwaway data folder. BELTLAB_TEST_DATABASE_URL picks PostgreSQL."""

import atexit
import os
import shutil
import tempfile

import beltlab.cli  # noqa: F401 - its thread settings

_url = os.environ.get("BELTLAB_TEST_DATABASE_URL", "")
for _name in [n for n in os.environ if n.startswith("BELTLAB_") and "_TEST_" not in n]:
    del os.environ[_name]
_home = tempfile.mkdtemp(prefix="beltlab-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.update(BELTLAB_HOME=_home, BELTLAB_DATABASE_URL=_url, BELTLAB_PRETRAINED="false")

from beltlab.settings import *  # noqa: E402, F403
from beltlab.settings import DATABASES  # noqa: E402

if not _url:
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
