"""Run the parts of a benchmark that the command line names, or else all of them."""

import argparse


def run_parts(*functions):
    parts = {function.__name__: function for function in functions}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    chosen = parser.parse_args().part or parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(parts)}")
    for name in chosen:
        parts[name]()
