"""The verdict and its evidence in words, for the terminal and the top of the page."""

import textwrap

from gfnn_fast._support.text import counted
from gfnn_fast.report import direction
from gfnn_fast.report.summary import Summary

WIDTH = 96

HEADLINES = {
    "low-pass": "low-pass",
    "high-pass": "high-pass",
    "mixed": "mixed",
    "directed": "follow the directions",
    "no-help": "filtering the features seems not to help",
    "too-few-labels": "too few labels to say",
}


def headline(summary: Summary) -> str:
    words = HEADLINES[summary["verdict"]]
    if summary["hops"]:
        words += f", {_hops(summary['hops'])}"
    found = summary["direction"]
    if found and found["helps"]:
        words += f"; {direction.headline(found)}"
    return words


def evidence(summary: Summary) -> list[tuple[str, str]]:
    """Headed sentences, for as much as could be measured."""
    lines = []
    if summary["direction"]:
        lines.append(("Measured on", "the undirected view, for all frequencies and filters"))
    if summary["filters"]:
        together = " side by side" if len(summary["filters"]) > 1 else ""
        lines.append(("Filter", ", ".join(summary["filters"]) + together))
    if summary["labels"]:
        lines.append(("Label frequency", _frequency(summary["labels"])))
    if summary["predicted_labels"]:
        lines.append(("Predicted labels", _frequency(summary["predicted_labels"])))
    returns = summary["return_probability"]["value"]
    left = ", ".join(f"{_percent(returns[hops])} after {_hops(hops)}" for hops in (1, 2, 4))
    lines.append(("Noise left, R(2k)", left))
    if denoising := summary["denoising"]:
        advice = "the features show no low-frequency signal above their noise"
        if denoising["hops"] is not None:
            last = denoising["hops"] == len(denoising["bound"]) - 1
            advice = (
                f"least error at {_hops(denoising['hops'])}{' or more' * last} (Corollary 6: "
                f"{denoising['corollary_hops']}), at noise / signal {denoising['noise']:.2g}"
            )
        lines.append(("Denoising alone", advice))
    return lines


def comparison(summary: Summary) -> list[tuple[str, Summary]]:
    """The raw features, the advised or else the best filter of each kind, and the mixture."""
    prediction = summary["prediction"]
    if prediction is None:
        return []
    rows = [("raw features", prediction["raw"])]
    for kind in ("low", "high"):
        best = max(prediction[kind], key=lambda s: (s["filters"] == summary["filters"], s["skill"]))
        rows.append((f"{kind}-pass, {_hops(best['hops'])}", best))
    return [*rows, ("mixed", prediction["mixed"])]


def render_text(summary: Summary) -> str:
    lines = [f"Verdict: {headline(summary)}", *textwrap.wrap(summary["reason"], WIDTH), ""]
    lines += _headed(evidence(summary))
    if prediction := summary["prediction"]:
        majority = prediction["majority_accuracy"]
        title = f"Left out in turn, {prediction['nodes']:,} labels"
        lines += ["", f"  {title:<32}{'skill':>12}{'accuracy' * (majority is not None):>11}"]
        rows = comparison(summary)
        if majority is not None:
            rows.insert(0, ("commonest class", {"accuracy": majority}))
        for name, score in rows:
            skill = f"{score['skill']:z.2f} ± {score['stderr']:.2f}" if "skill" in score else ""
            accuracy = "" if majority is None else f"{score['accuracy']:.1%}"
            lines.append(f"    {name:<30}{skill:>12}{accuracy:>11}")
    if summary["direction"]:
        lines += ["", *_direction_lines(summary["direction"])]
    return "\n".join(line.rstrip() for line in lines)


def _direction_lines(found: Summary) -> list[str]:
    lines = [f"Direction: {direction.headline(found)}"]
    lines += [*textwrap.wrap(direction.advice(found), WIDTH, break_on_hyphens=False), ""]
    lines += _headed(direction.counts(found))
    if prediction := found["prediction"]:
        title = f"Left out in turn, {prediction['nodes']:,} labels"
        lines += ["", f"  {title:<32}{'skill':>12}{'lead over undirected':>23}"]
        for name, skill, lead in direction.comparison(found):
            lines.append(f"    {name:<30}{skill:>12}{lead:>23}")
    return lines


def _headed(sentences: list[tuple[str, str]]) -> list[str]:
    return [f"  {heading:<19}{sentence}" for heading, sentence in sentences]


def _frequency(found: Summary) -> str:
    return (
        f"{found['frequency']:.2f}, against {found['shuffled']:.2f} ± {found['shuffled_std']:.2f} "
        f"when shuffled ({found['edges']:,} edges)"
    )


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _hops(count: int) -> str:
    return counted(count, "hop")
