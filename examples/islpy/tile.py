"""Tiles the outer loops of a nest that polly-rs exported, and writes FILE.tiled beside it.

The script does not look at dependences: polly-rs checks them when it imports the result.
"""

import argparse
import json
from pathlib import Path

import islpy  # type: ignore[import-not-found, unused-ignore]


def outer_loops(schedule: islpy.Map) -> int:
    """How many leading dimensions are loops, before the first that orders statements."""
    dimensions: int = schedule.dim(islpy.dim_type.out)
    for position in range(dimensions):
        if not schedule.plain_get_val_if_fixed(islpy.dim_type.out, position).is_nan():
            return position
    return dimensions


def tile(schedule: islpy.Map, depth: int, size: int) -> islpy.Map:
    """Puts the numbers of the tiles in front of each time."""
    times = [f"t{position}" for position in range(schedule.dim(islpy.dim_type.out))]
    tiles = [f"floor({time}/{size})" for time in times[:depth]]
    tiling = islpy.Map(f"{{ [{', '.join(times)}] -> [{', '.join(tiles + times)}] }}")
    return schedule.apply_range(tiling)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--size", type=int, default=32, help="the side of a tile")
    arguments = parser.parse_args()
    if arguments.size < 1:
        parser.error("--size must be at least 1")
    for path in arguments.files:
        nest = json.loads(path.read_bytes())
        schedules = [islpy.Map(entry["schedule"]) for entry in nest["statements"]]
        depth = min(map(outer_loops, schedules), default=0)
        for entry, schedule in zip(nest["statements"], schedules):
            entry["schedule"] = str(tile(schedule, depth, arguments.size))
        Path(f"{path}.tiled").write_text(json.dumps(nest, indent=2) + "\n")
        print(f"{path}.tiled: {depth} loops in tiles of {arguments.size}")


if __name__ == "__main__":
    main()
