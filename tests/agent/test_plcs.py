"""Reading real Modbus and OPC UA servers on loopback."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from asyncua import ua
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.uaprocessor import UaProcessor
from asyncua.sync import Server

from beltlab.agent.belt import checking, summing
from beltlab.agent.config import parse_config
from beltlab.agent.plc import modbus_client, opcua_client, polling
from beltlab.agent.plc.certificate import create_if_missing
from beltlab.agent.plc.settings import PlcConfig, Role, SignalConfig
from beltlab.agent.plc.values import PlcNumber, Untrusted, is_running
from beltlab.agent.redaction import RedactingFormatter
from estimators.errors import BadInput
from tests.plcs import ModbusPlc, until, words_of
from tests.receivers import free_port

SESSION_AND_READ = {
    "GetEndpoints",
    "CreateSession",
    "ActivateSession",
    "Read",
    "CloseSession",
    "CloseSecureChannel",
}


@pytest.fixture(autouse=True)
def quick_and_patient(monkeypatch):
    monkeypatch.setattr(polling, "POLL_EVERY_S", 0.05)
    monkeypatch.setattr(modbus_client, "TIMEOUT_S", 60)
    monkeypatch.setattr(opcua_client, "TIMEOUT_S", 60)


@pytest.fixture
def modbus_plc():
    with ModbusPlc() as plc:
        yield plc
    assert set(plc.function_codes) <= {1, 2, 3, 4}


@contextmanager
def polled(plc, signals):
    """Poll each signal for a camera of its own. Give a list of the latest answers."""
    latest = [None] * len(signals)

    def listener(index):
        def hear(_time, answers):
            latest[index] = answers[Role.SCALE]

        return polling.Listener({Role.SCALE: signals[index]}, hear)

    stop = threading.Event()
    poller = polling.PlcPoller(plc, [listener(index) for index in range(len(signals))], stop)
    thread = threading.Thread(target=poller.run)
    thread.start()
    try:
        until(lambda: latest[-1])
        yield latest
    finally:
        stop.set()
        thread.join()


def read_once(plc, *signals):
    with polled(plc, signals) as latest:
        return list(latest)


def config_of(plcs, **signals):
    camera = {"stream": 1, "source": ".", "name": "crusher"} | signals
    return parse_config({"server": "http://127.0.0.1", "plc": plcs, "camera": [camera]})


def test_each_modbus_type_in_each_order_over_one_connection(modbus_plc):
    numbers = {
        "int16": -1234,
        "uint16": 54321,
        "int32": -123_456_789,
        "uint32": 4_000_000_001,
        "int64": -(2**60) - 1,
        "uint64": 2**63 + 1,
        "float32": 451.25,
        "float64": 1234567.891,
    }
    signals = []
    expected = []
    for index, (number_type, value) in enumerate(numbers.items()):
        modbus_plc.holding[4 * index] = words_of(value, number_type)
        modbus_plc.input[4 * index] = words_of(value, number_type)[::-1]
        signals.append(SignalConfig(holding=4 * index, type=number_type))
        signals.append(SignalConfig(input=4 * index, type=number_type, word_order="low_first"))
        expected += [PlcNumber(value, number_type)] * 2
    signals += [SignalConfig(coil=3), SignalConfig(coil=5), SignalConfig(discrete=5)]
    expected += [PlcNumber(True, "bool"), PlcNumber(False, "bool"), PlcNumber(True, "bool")]

    assert read_once(PlcConfig(modbus_plc.address), *signals) == expected
    assert modbus_plc.connections == 1
    assert set(modbus_plc.function_codes) == {1, 2, 3, 4}


def test_a_wrong_register_or_word_order_fails_alone(modbus_plc):
    modbus_plc.holding[0] = [0x43E1, 0x0000]
    missing, swapped, right = read_once(
        PlcConfig(modbus_plc.address),
        SignalConfig(holding=4000),
        SignalConfig(holding=0, type="float32", word_order="low_first"),
        SignalConfig(holding=0, type="float32"),
    )
    assert "exception 2" in str(missing)
    assert "word order" in str(swapped)
    assert right.value == 450


def test_a_plc_that_is_switched_off_is_read_again_when_it_is_back(modbus_plc, monkeypatch):
    monkeypatch.setattr(polling, "RECONNECT_AFTER_S", 0.1)
    with polled(PlcConfig(modbus_plc.address), [SignalConfig(coil=3)]) as latest:
        modbus_plc.switch_off()
        until(lambda: "takes no connection" in str(latest[0]))
        modbus_plc.switch_on()
        until(lambda: latest[0] == PlcNumber(True, "bool"))


def test_running_is_a_bit_of_a_word_or_its_opposite():
    word = PlcNumber(-32764, "int16")
    assert [bit for bit in range(16) if is_running(SignalConfig(bit=bit), word)] == [2, 15]
    assert not is_running(SignalConfig(bit=2, invert=True), word)
    with pytest.raises(Untrusted, match="Name its `bit`"):
        is_running(SignalConfig(), word)
    with pytest.raises(Untrusted, match="no bit 16"):
        is_running(SignalConfig(bit=16), word)


def test_the_check_shows_live_values_and_names_what_is_wrong(modbus_plc, monkeypatch):
    def wait_for_three_polls(_seconds):
        wanted = len(modbus_plc.function_codes) + 9
        until(lambda: len(modbus_plc.function_codes) >= wanted)

    monkeypatch.setattr(checking, "CHECK_FOR_S", 3)
    monkeypatch.setattr(checking, "time", SimpleNamespace(sleep=wait_for_three_polls))
    monkeypatch.setattr(summing, "LONGEST_SILENCE_MS", 120_000)
    modbus_plc.holding = {0: [4500], 2: words_of(1.8, "float32")[::-1]}
    config = config_of(
        [{"address": modbus_plc.address}],
        running={"coil": 3},
        speed={"holding": 2, "type": "float32", "unit": "m/s"},
        scale={"holding": 0, "type": "uint16", "factor": 0.1, "unit": "t/h"},
    )
    lines = []
    with pytest.raises(BadInput, match=r"crusher: The signal for speed .* word order"):
        checking.check_signals(config, lines.append)
    assert lines[-2] == "crusher: running yes, speed 2.718308e+23 m/s, scale 450 t/h"
    assert lines[-1].endswith("which is 450.0 t/h.")


MODBUS = {"address": "modbus://127.0.0.1"}
OPCUA = {"address": "opc.tcp://127.0.0.1"}
SCALE = {"holding": 0, "type": "uint16", "unit": "t"}


@pytest.mark.parametrize(
    ("plcs", "scale", "message"),
    [
        ([], SCALE, r"crusher: `scale` needs a \[\[plc\]\]"),
        ([MODBUS | {"name": "a"}, MODBUS | {"name": "b"}], SCALE, "if there are several"),
        ([MODBUS, OPCUA], SCALE, "a name of its own"),
        ([{"address": "127.0.0.1"}], SCALE, "must be like modbus://"),
        ([{"address": "opc.tcp://a:b@127.0.0.1"}], SCALE, "without a user or password"),
        ([MODBUS | {"password": "x"}], SCALE, "Modbus has no users"),
        ([OPCUA | {"certificate": "a.der"}], SCALE, "plc_certificate"),
        ([OPCUA], SCALE, "Give its `node`"),
        ([MODBUS], SCALE | {"input": 0}, "Give one of"),
        ([MODBUS], SCALE | {"unit": "tph"}, "t/h, kg/h"),
        ([MODBUS], SCALE | {"bit": 0}, "is for `running`"),
        ([MODBUS], {"holding": 0, "unit": "t"}, "needs a `type`"),
    ],
)
def test_a_wrong_setting_is_named(plcs, scale, message):
    with pytest.raises(BadInput, match=message):
        config_of(plcs, scale=scale)


def test_a_plcs_password_is_kept_out_of_the_log():
    config = config_of([OPCUA | {"username": "beltlab", "password": "s3cret"}])
    assert RedactingFormatter(config, []).redact("with s3cret") == "with ***"


class OneUser:
    def get_user(self, _server, username=None, password=None, certificate=None):
        if (username, password) == ("beltlab", "s3cret"):
            return User(role=UserRole.Admin)  # Who could write.
        return None


@pytest.fixture(scope="module")
def opcua_plc(tmp_path_factory):
    """Give the settings for a PLC that wants a password. Fail if it gets more than reads."""
    folder = tmp_path_factory.mktemp("opcua")
    create_if_missing(folder / "plc.der", folder / "plc.pem")
    address = f"opc.tcp://127.0.0.1:{free_port()}"
    server = Server()
    server.aio_obj.iserver.set_user_manager(OneUser())
    server.set_endpoint(address)
    server.load_certificate(folder / "plc.der")
    server.load_private_key(folder / "plc.pem")
    policies = ua.SecurityPolicyType
    server.set_security_policy([policies.NoSecurity, policies.Basic256Sha256_SignAndEncrypt])
    namespace = server.register_namespace("urn:plc")
    variables = {
        "running": ua.Variant(True),
        "total": ua.Variant(4_000_000_001, ua.VariantType.UInt32),
        "rate": ua.Variant(451.25, ua.VariantType.Float),
        "doubtful": ua.Variant(1.0),
        "text": ua.Variant("451"),
        "array": ua.Variant([1.0, 2.0]),
    }
    for name, variant in variables.items():
        server.nodes.objects.add_variable(ua.NodeId(name, namespace), name, variant).set_writable()
    uncertain = ua.StatusCode(ua.StatusCodes.UncertainLastUsableValue)
    server.get_node("ns=2;s=doubtful").write_value(ua.DataValue(ua.Variant(1.0), uncertain))

    services = set()
    process = UaProcessor._process_message

    def note_request(processor, type_id, *arguments):
        services.add(ua.ObjectIdNames[type_id.Identifier].partition("Request")[0])
        return process(processor, type_id, *arguments)

    with patch.object(UaProcessor, "_process_message", note_request), server:
        yield {"address": address, "username": "beltlab", "password": "s3cret"}, folder
    assert {"Read"} <= services <= SESSION_AND_READ


def test_each_opcua_node_is_read_or_refused_alone(opcua_plc):
    settings, _ = opcua_plc
    nodes = ["ns=2;s=running", "nsu=urn:plc;s=total", "ns=2;s=rate"]
    nodes += ["ns=2;s=doubtful", "ns=2;s=text", "ns=2;s=array", "ns=2;s=gone", "nonsense"]
    answers = read_once(PlcConfig(**settings), *[SignalConfig(node=node) for node in nodes])
    assert answers[:3] == [
        PlcNumber(True, "bool"),
        PlcNumber(4_000_000_001, "uint32"),
        PlcNumber(451.25, "float32"),
    ]
    assert [str(answer).partition(".")[0] for answer in answers[3:]] == [
        "has the status UncertainLastUsableValue",
        "is not a single number",
        "is not a single number",
        "has the status BadNodeIdUnknown",
        "has the status BadNodeIdUnknown",
    ]


def test_a_wrong_password_is_named(opcua_plc):
    settings, _ = opcua_plc
    [answer] = read_once(PlcConfig(**settings | {"password": "no"}), SignalConfig(node="i=1"))
    assert "BadUserAccessDenied" in str(answer)


def test_with_certificates_only_the_plc_that_was_named_is_read(opcua_plc, monkeypatch):
    settings, folder = opcua_plc
    own = {"certificate": str(folder / "agent.der"), "private_key": str(folder / "agent.pem")}
    rate = SignalConfig(node="ns=2;s=rate")
    plc = PlcConfig(**settings, **own, plc_certificate=str(folder / "plc.der"))
    assert read_once(plc, rate) == [PlcNumber(451.25, "float32")]
    assert (folder / "agent.pem").stat().st_mode & 0o077 == 0

    monkeypatch.setattr(opcua_client, "TIMEOUT_S", 2)  # What it cannot decrypt, it never answers.
    another = PlcConfig(**settings, **own, plc_certificate=own["certificate"])
    assert isinstance(read_once(another, rate)[0], Untrusted)
