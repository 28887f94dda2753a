"""A model file that differs in any bit from what was written is refused."""

import json

import pytest
import safetensors.numpy

from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.files.disk import Blob
from estimators.imaging.camera import Setup
from estimators.learning.models import Method
from estimators.psd.model import CurveModel
from estimators.psd.quantity import PSD

MODEL = CurveModel(method=Method(setup=Setup(0.6, dark=Blob(b"some bytes"))), summary="")
FILE = modelfile.dumps(PSD, [MODEL])


def flipped(bit):
    data = bytearray(FILE)
    data[bit // 8] ^= 1 << bit % 8
    return bytes(data)


def test_every_flipped_bit_is_refused():
    assert modelfile.loads(PSD, FILE) == [MODEL]
    for bit in range(8 * len(FILE)):
        with pytest.raises(BadInput, match="damaged"):
            modelfile.loads(PSD, flipped(bit))


def test_the_refusal_names_the_checksum():
    with pytest.raises(BadInput, match="checksum"):
        modelfile.quantity_of(flipped(8 * len(FILE) - 1))


def test_a_file_that_was_written_without_a_checksum_loads():
    length = int.from_bytes(FILE[:8], "little")
    manifest = json.loads(json.loads(FILE[8 : 8 + length])["__metadata__"]["beltlab"])
    del manifest["sha256"]
    data = safetensors.numpy.save(safetensors.numpy.load(FILE), {"beltlab": json.dumps(manifest)})
    assert modelfile.loads(PSD, data) == [MODEL]
