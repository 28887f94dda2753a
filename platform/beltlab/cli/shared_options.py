"""The options that several commands have."""

from argparse import ArgumentParser
from pathlib import Path

from beltlab.cli.option_types import (
    ball,
    box,
    finite_number,
    image_file,
    name,
    polygon,
    rectangle,
    ruler,
    sieves,
)


def add_json_option(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print only JSON on standard output")


def add_address_options(command: ArgumentParser) -> None:
    command.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    command.add_argument("--host", default="127.0.0.1", help="default: %(default)s")


def add_stream_options(command: ArgumentParser) -> None:
    command.add_argument("--org", required=True, type=name)
    command.add_argument("--plant", required=True, type=name)
    command.add_argument("--stream", required=True, type=name)


def add_assume_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--assume",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="what a lab file leaves open, such as values=passing, size_unit=um or unit=ppm",
    )


def add_mapping_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--mapping", type=Path, metavar="FILE", help="how a lab file is read, from --save-mapping"
    )


def add_target_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--target", metavar="COLUMN", help="another column than the quantity's own"
    )


def add_belt_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--belt-speed", dest="belt_speed_m_s", type=finite_number, metavar="M_PER_S")
    add(
        "--belt-direction",
        dest="belt_direction_deg",
        type=finite_number,
        metavar="DEGREES",
        help="in the image: 0 is down or up, 90 is sideways",
    )
    add("--travel-time", dest="travel_time_s", type=finite_number, metavar="SECONDS")
    add("--scale-travel-time", dest="scale_travel_time_s", type=finite_number, metavar="SECONDS")
    add("--sample-duration", dest="sample_duration_s", type=finite_number, metavar="SECONDS")


def add_camera_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--mm-per-px", type=float, metavar="X", help="the scale")
    add("--mm-per-px-along", type=float, metavar="X", help="if another down the image")
    add("--roi", type=box, metavar="X,Y,W,H", help="the region to judge")
    add("--polygon", type=polygon, metavar="'X,Y X,Y X,Y...'", help="the region, by its corners")
    add(
        "--rectangle",
        type=rectangle,
        metavar="'X,Y X,Y X,Y X,Y MM MM'",
        help="four corners, a width and a length: the scale and the perspective",
    )
    for option, parse, points in (("--ball", ball, "across it"), ("--ruler", ruler, "at its ends")):
        add(
            option,
            dest="known_objects",
            action="append",
            type=parse,
            metavar="'X,Y X,Y MM'",
            help=f"two points {points}, and its size: the scale. Two give the perspective",
        )
    add(
        "--objects-removed",
        dest="objects_in_view",
        action="store_false",
        default=None,
        help="the ball or ruler is no longer in the images, as is assumed for a stream",
    )
    add("--card", type=box, metavar="X,Y,W,H", help="a neutral grey card")
    add("--bit-depth", type=int, metavar="BITS", help="such as 12, if 16-bit files use only those")
    add("--sieves", type=sieves, metavar="2,4,8", help="psd: sieve sizes in mm")
    add("--dark", type=image_file, metavar="IMAGE", help="taken with the lens capped")
    add("--flat", type=image_file, metavar="IMAGE", help="of an even, neutral surface")
    add("--sam", action="store_true", default=None, help="psd: outline with SAM 2.1")
