"""Numbers as people read them."""


def three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):.12g}"


def time_unit(ns: float) -> tuple[float, str]:
    """The size in nanoseconds, and the name, of the unit that suits `ns`."""
    return next(((size, name) for size, name in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")) if ns >= size), (1.0, "ns"))


def unit_of(field: str, largest: float) -> tuple[float, str]:
    """The size of the unit in which to draw a field, and its axis's label."""
    if field.endswith("_ns") and not field.endswith("per_ns"):
        size, unit = time_unit(largest)
        return size, f"{'Latency' if field == 'latency_ns' else field.removesuffix('_ns')} ({unit})"
    if field.partition(".")[0] == "energy_pj":
        units = ((1e12, "J"), (1e9, "mJ"), (1e6, "µJ"), (1e3, "nJ"))
        size, unit = next(((size, unit) for size, unit in units if largest >= size), (1.0, "pJ"))
        return size, f"{field.replace('energy_pj', 'Energy').replace('.', ' of ', 1)} ({unit})"
    return 1.0, field


def format_time(ns: float) -> str:
    size, name = time_unit(ns)
    return f"{three_digits(ns / size)} {name}"


def format_bytes(count: float) -> str:
    units = ((2 ** 40, "TiB"), (2 ** 30, "GiB"), (2 ** 20, "MiB"), (2 ** 10, "KiB"))
    size, name = next(((size, name) for size, name in units if count >= size), (1, "B"))
    return f"{count / size:.4g} {name}"


def format_share(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"
