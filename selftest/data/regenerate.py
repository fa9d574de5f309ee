#!/usr/bin/env python3
"""Prints the self-test's expected values, computed by GMP and by no code of minim's.

pip install gmpy2
selftest/data/regenerate.py residues > selftest/data/residues.csv
selftest/data/regenerate.py checksums > selftest/data/checksums.csv
"""

import argparse
from collections.abc import Iterator

from gmpy2 import invert, is_prime, mpz, powmod

# Exponents, each with the iterations at which a piece may end. Short pieces suit slow devices.
ITERATIONS = {
    86243: (100, 1000, 10000),
    1257787: (100, 1000, 4000),
    2976221: (100, 1000),
    6972593: (100, 400, 1000),
    25056947: (100, 400),
    77232917: (100,),
    332192831: (100,),
}

# The p and k of factors 2kp + 1 that GIMPS volunteers found. Their 66, 76 and 91 bits reach
# every tester between them.
FACTORS = (
    (59060933, 459823174332),
    (51784223, 567404368721140),
    (51612269, 17856408109488433059),
)
CLASS_MODULUS = 4620
PLACE_OF_FACTOR = 50_000
LENGTHS = (1 << 17, 1 << 23)
DEPTHS = (1 << 10, 1 << 20)
LOW_BITS = (1 << 64) - 1


def residues() -> Iterator[str]:
    yield "exponent,iteration,res64"
    for p, iterations in ITERATIONS.items():
        modulus, s = (mpz(1) << p) - 1, mpz(4)
        for iteration in range(1, max(iterations) + 1):
            s = s * s - 2
            while s >= modulus:
                s = (s & modulus) + (s >> p) if s > modulus else mpz(0)
            if iteration in iterations:
                yield f"{p},{iteration},{int(s & LOW_BITS):016x}"


def survivors(first: int, step: int, length: int, depth: int) -> Iterator[int]:
    """Those of the numbers first + i * step that no prime from 13 to `depth` divides."""
    alive = bytearray([1]) * length
    for prime in filter(is_prime, range(13, depth)):
        start = -first * pow(step, -1, prime) % prime
        alive[start::prime] = bytes(len(range(start, length, prime)))
    return (first + i * step for i, is_alive in enumerate(alive) if is_alive)


def checksum_row(p: int, first_k: int, length: int, depth: int) -> str:
    count, powers, inverses, factors = 0, 0, 0, []
    for q in survivors(2 * first_k * p + 1, 2 * CLASS_MODULUS * p, length, depth):
        power = powmod(2, p, q)
        count += 1
        powers += power
        inverses += invert(power, q)
        if power == 1:
            factors.append(q)
    (factor,) = factors
    sums = ",".join(f"{int(total & LOW_BITS):016x}" for total in (powers, inverses))
    return f"{p},{first_k},{length},{depth},{count},{sums},{factor}"


def checksums() -> Iterator[str]:
    yield "exponent,first_k,length,depth,candidates,powers,inverses,factor"
    for p, k in FACTORS:
        for length in LENGTHS:
            for depth in DEPTHS:
                first_k = k - PLACE_OF_FACTOR * CLASS_MODULUS
                yield checksum_row(p, first_k, length, depth)


def main() -> None:
    tables = {"residues": residues, "checksums": checksums}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=tables)
    rows = tables[parser.parse_args().table]()
    print("# Computed with GMP by regenerate.py.")
    for row in rows:
        print(row, flush=True)


if __name__ == "__main__":
    main()
