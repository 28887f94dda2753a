"""The two functions that pip calls (PEP 517). They build the agent just as a server does."""

import sys
from pathlib import Path

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(CHECKOUT), str(CHECKOUT / "platform")]

from beltlab.agent_package.building import build  # noqa: E402


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return build(WheelBuilder, Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    return build(SdistBuilder, Path(sdist_directory)).name
