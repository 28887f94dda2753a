"""Checks the checkout, sets the clock back, makes each part, and packs them."""

import gzip
import io
import lzma
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import beltlab
from tests.released.make_fixture.model_files import make_models
from tests.released.make_fixture.site_history import make_site

COMMIT = "e3e8087"
CHECKOUT = Path(beltlab.__file__).parents[2]
MOST_BYTES = 7_000_000

# libfaketime would do this, but breaks Python's `sleep`.
EARLIER_CLOCK = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    if (!failed && clock == CLOCK_REALTIME) now->tv_sec -= 400 * 86400;
    return failed;
}
"""


def main(archive):
    sources = ["platform", "estimators", "frontend"]
    difference = subprocess.run(["git", "diff", "--quiet", COMMIT, *sources], cwd=CHECKOUT)
    if difference.returncode != 0:
        sys.exit(f"The Beltlab in {CHECKOUT} is not that of {COMMIT}.")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(CHECKOUT), str(CHECKOUT / "platform")])
    with TemporaryDirectory() as name:
        scratch = Path(name)
        if "earlier-clock" not in os.environ.get("LD_PRELOAD", ""):
            sys.exit(run_again_with_earlier_clock(scratch))
        folder = scratch / "fixture"
        make_models(folder / "models", scratch / "labels")
        make_site(folder, scratch / "site")
        pack(folder, archive, private_paths=[scratch, CHECKOUT, Path(sys.prefix)])


def run_again_with_earlier_clock(scratch):
    """Return the exit status of this same command, 400 days ago."""
    library = str(scratch / "earlier-clock.so")
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(build, input=EARLIER_CLOCK, text=True, check=True)
    return subprocess.call(sys.orig_argv, env=os.environ | {"LD_PRELOAD": library})


def pack(folder, archive, private_paths):
    """Write the archive, unless it names a folder of this machine."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name, filter=without_owner)

    contents = [packed.getvalue()]
    with tarfile.open(folder / "backup.tar") as backup:
        for member in backup:
            if member.name.endswith(".gz"):
                contents.append(gzip.decompress(backup.extractfile(member).read()))
    for content in contents:
        assert not [path for path in private_paths if bytes(path) in content]

    archive.write_bytes(lzma.compress(packed.getvalue(), preset=9))
    assert archive.stat().st_size <= MOST_BYTES


def without_owner(member):
    member.uid = 0
    member.gid = 0
    member.uname = ""
    member.gname = ""
    return member


if __name__ == "__main__":
    main(Path(sys.argv[1]))
