"""Prints, as JSON, the noise that OpenDP adds to some integer zeros, and its privacy loss."""

import json
import sys

import opendp.prelude as dp


def main(scale: float, count: int) -> None:
    dp.enable_features("contrib")
    integers = dp.vector_domain(dp.atom_domain(T="i64"))
    mechanism = dp.m.make_laplace(integers, dp.l1_distance(T="i64"), scale)
    samples = [int(x) for x in mechanism([0] * count)]
    json.dump({"samples": samples, "epsilon": mechanism.map(1)}, sys.stdout)


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
