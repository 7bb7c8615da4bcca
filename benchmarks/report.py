"""The benchmark's figures: pairs of measures, and the limits on their ratios."""

import sys
from dataclasses import dataclass, field
from statistics import median, quantiles

LIMITS = {
    "checkpoint_vs_bare_endpoint": 2,
    "effect_vs_bare_endpoint": 6,
    "langgraph_bytes_vs_postgres_saver": 0.1,
    "langgraph_step_vs_postgres_saver": 1.5,
    "small_graph_step_vs_postgres_saver": 2,
    "delta_graph_step_vs_postgres_saver": 2.5,
    "guarded_call_requests": 2,
    "guarded_call_vs_postgres_saver": 7,
    "late_call_vs_first": 1.2,
    "inbox_vs_bare_endpoint": 10,
    "waiting_agents_cores": 0.2,
    "gateway_read_vs_direct": 2,
    "large_policy_vs_one_rule": 1.15,
    "cap_history_at_10x": 1.2,
    "brief_at_10x": 1.5,
    "page_at_10x": 1.5,
    "first_view_at_10x": 1.5,
    "erasure_at_10x": 12,
    "discovery_at_10x": 12,
}
MEMORY_LIMIT_MB = 300
SCALES = {"ms": 1000, "s": 1, "MB": 1e-6, "a second": 1, "requests": 1}


@dataclass
class Report:
    pairs: dict = field(default_factory=dict)
    memory: dict = field(default_factory=dict)
    sizes: dict = field(default_factory=dict)

    def compare(self, name, measured, against, unit="ms"):
        """Each side is a list of samples, in seconds, bytes, requests or for each second. It is shown as it comes."""
        self.pairs[name] = {
            "ratio": round(median(measured) / median(against), 3),
            "unit": unit,
            "measured": _spread(measured, SCALES[unit]),
            "against": _spread(against, SCALES[unit]),
        }
        print(self._line(name), file=sys.stderr)

    def take_worst(self, name, *, among):
        self.pairs[name] = max((self.pairs[each] for each in among), key=lambda pair: pair["ratio"])

    def as_json(self):
        return {
            "ratios": {name: self.pairs[name]["ratio"] for name in LIMITS},
            "limits": LIMITS,
            "over": self.over(),
            "pairs": self.pairs,
            "memory_mb": self.memory,
            "sizes": self.sizes,
        }

    def over(self):
        ratios = [name for name, limit in LIMITS.items() if self.pairs[name]["ratio"] > limit]
        return [*ratios, *(name for name, peak in self.memory.items() if peak > MEMORY_LIMIT_MB)]

    def lines(self):
        yield f"{'':<38}{'ratio':>8}{'at most':>9}   median (quartiles), over what it is measured against"
        yield from map(self._line, [*LIMITS, *(name for name in self.pairs if name not in LIMITS)])
        yield f"\n{'peak memory':<38}{'MB':>8}{MEMORY_LIMIT_MB:>9}"
        yield from (f"{name:<38}{peak:>8}" for name, peak in self.memory.items())
        yield "\n" + ", ".join(f"{name}: {size}" for name, size in self.sizes.items())
        yield f"Over the limit: {', '.join(self.over())}." if self.over() else "Every figure is within its limit."

    def _line(self, name):
        pair = self.pairs[name]
        sides = " / ".join(_format_spread(pair[side]) for side in ("measured", "against"))
        return f"{name:<38}{pair['ratio']:>8.3g}{LIMITS.get(name, ''):>9}   {sides} {pair['unit']}"


def percentile_99(samples):
    return quantiles(samples, n=100, method="inclusive")[98]


def _spread(samples, scale):
    low, middle, high = quantiles(samples, n=4, method="inclusive") if len(samples) > 1 else samples * 3
    figures = {"median": middle, "first_quartile": low, "third_quartile": high}
    return {name: round(value * scale, 2) for name, value in figures.items()} | {"samples": len(samples)}


def _format_spread(spread):
    quartiles = f" ({spread['first_quartile']:g} to {spread['third_quartile']:g})" if spread["samples"] > 1 else ""
    return f"{spread['median']:g}{quartiles}"
