"""The camera's options, as the keywords of `beltlab.estimate` and `beltlab.train`."""

from argparse import Namespace

from beltlab.library.options import CameraOptions


def camera_keywords(arguments: Namespace) -> CameraOptions:
    return CameraOptions(
        mm_per_px_along=arguments.mm_per_px_along,
        roi=arguments.roi,
        polygon=arguments.polygon,
        rectangle=arguments.rectangle,
        known_objects=arguments.known_objects,
        objects_removed=arguments.objects_in_view is False,
        card=arguments.card,
        bit_depth=arguments.bit_depth,
        sieves=arguments.sieves,
        dark=arguments.dark,
        flat=arguments.flat,
        sam=bool(arguments.sam),
    )
