"""The real settings, on a throwaway data folder, and on the services that BELTLAB_TEST_* name."""

import atexit
import os
import shutil
import tempfile

import beltlab.cli  # noqa: F401 - its thread settings
from tests.services import variables

for _name in [n for n in os.environ if n.startswith("BELTLAB_") and "_TEST_" not in n]:
    del os.environ[_name]
_home = tempfile.mkdtemp(prefix="beltlab-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.update(BELTLAB_HOME=_home, BELTLAB_PRETRAINED="false", AWS_EC2_METADATA_DISABLED="true")
os.environ.update(_services := variables(slot=0))

from beltlab.settings import *  # noqa: E402, F403
from beltlab.settings import DATABASES  # noqa: E402

# A command that a test starts is on the embedded default, unless the test says otherwise.
for _name in _services:
    del os.environ[_name]
_on_postgres = _services["BELTLAB_DATABASE_URL"]
DATABASES["default"]["TEST"] = {
    "NAME": f"beltlab_test_{os.getpid()}" if _on_postgres else f"{_home}/test.sqlite3"
}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
