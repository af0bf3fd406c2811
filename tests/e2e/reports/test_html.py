"""`--html` and `--plots`, over a made-up results file."""

import html
import json
import random
import re
import shutil
import subprocess
import urllib.parse
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

HOSTILE = "../<img src=x><blink>&amp;'\"</style><script>é{}\x01"
SVG = "{http://www.w3.org/2000/svg}"


def variant(name, microseconds, **more):
    noise = random.Random(name)
    samples = [round(microseconds * 1000 * noise.gauss(1, 0.004)) for _ in range(32)]
    return {"name": name, "status": "ok", "checked": True, "samples_ns": samples, **more}


def with_code(instructions):
    code = {"registers": 16, "hash": str(instructions), "instructions": instructions}
    return [{"name": "k", "code": {**code, "read_from": "SASS"}}]


def points():
    """Yields the experiment, parameters and variants of each."""
    for kind in ("int", "float"):
        for n in (2**10, 2**14, 2**18, 2**22, 2**26):
            rows = [("plain", 1 + n / 2e5), ("staged", 3 + n / 3.5e5), ("twin", 1 + n / 2e5)]
            yield "sizes", {"T": kind, "n": n}, [variant(*row, bytes=8 * n) for row in rows]
    for stride in (0, 1, 2, 4, 8, 16, 32, 33):
        rows = [variant("padded", 37), variant("strided", 37 * max(1, stride & -stride))]
        yield "strides", {"stride": stride}, rows
    for adds in (1, 1000, 10**12):
        yield "rates", {"adds": adds}, [variant(name, 5, items=adds) for name in "ab"]
    for mode in ("cold", "warm"):
        yield "words", {"mode": mode}, [variant("a", len(mode)), variant("b", 9)]
    rows = [
        variant("global", 100, kernels=with_code({"global atomic add": 1})),
        variant("shared", 400, kernels=with_code({"shared atomic cas loop": 1})),
        {"name": "racy", "status": "wrong", "reason": "out[3] is 2, not 5", "samples_ns": []},
    ]
    yield "single", {"n": 4096}, rows
    shuffled = random.Random(1).sample(range(500), 500)
    yield "tuning", {}, [variant(f"tiled.tile={i}", 50 + rank) for i, rank in enumerate(shuffled)]
    for word in (HOSTILE, "x" * 200):
        rows = [variant(HOSTILE, 0, shows={HOSTILE: 1}), variant("y" * 200, 5, notes=[HOSTILE])]
        yield HOSTILE, {HOSTILE: word}, rows


def results_file(kind="cuda"):
    lines = [
        {"experiment": name, "params": params, "index": index, "variants": rows}
        | {"baseline": rows[0]["name"]}
        | {
            "claims": [
                {"index": 0, "variant": rows[1]["name"], "is": "faster", "than": rows[0]["name"]}
            ]
        }
        for index, (name, params, rows) in enumerate(points())
    ]
    header = {
        "format": 1,
        "device": {"kind": kind, "name": "Made-up GPU", "tick_ns": 32, "driver": "580.1"},
        "command": ["gpuexp", "run", HOSTILE],
        "plan_hash": "0",
        "plan_points": len(lines),
        "experiments": [
            {"name": name, "question": f"What of {name}?", "claims": [f"The second {name} wins."]}
            for name in dict.fromkeys(line["experiment"] for line in lines)
        ],
    }
    return "".join(json.dumps(line) + "\n" for line in [header, *lines])


def report(project, text):
    """The page, and the plots by name."""
    project.write("r.jsonl", text)
    failed = text.count('"wrong"')
    project.gpuexp("report", "r.jsonl", "--html", "r.html", "--plots", "plots", exit_code=failed)
    plots = {path.name: path.read_text() for path in (project.folder / "plots").glob("*")}
    return (project.folder / "r.html").read_text(), plots


def words_of(page):
    return html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page))


def labels_of(svg):
    return [text.text for text in ET.fromstring(svg).iter(SVG + "text")]


def test_the_page_has_the_questions_answers_failures_and_machine(project):
    words = words_of(report(project, results_file())[0])
    for expected in ("What of single?", "The second single wins.", "refuted", "mixed", "580.1"):
        assert expected in words
    assert "compare-and-swap loop" in words
    assert "out[3] is 2, not 5" in words
    assert "What of " + HOSTILE.replace("\x01", "\ufffd") in words


def test_each_plot_is_a_file_and_a_link_in_the_page(project):
    page, plots = report(project, results_file())
    links = re.findall(r"download='([^']*)' href=\"data:image/svg\+xml,([^\"]*)\"", page)
    assert {name: urllib.parse.unquote(svg) for name, svg in links} == plots
    assert len(links) == len(plots)
    assert {f"sizes-{kind}.svg" for kind in ("time", "rate", "speedup", "samples")} <= set(plots)
    for name, svg in plots.items():
        assert re.fullmatch(r"\w[\w.-]*\.svg", name, re.ASCII)
        assert any("Made-up GPU" in (label or "") for label in labels_of(svg))
        assert not re.search(r"\b(nan|inf)\b", svg)


def test_axes_suit_the_figures(project):
    plots = report(project, results_file())[1]
    assert {"T = int", "T = float", "n (logarithmic)", "2^26", "10 µs"} <= set(
        labels_of(plots["sizes-time.svg"])
    )
    assert {"stride (not to scale)", "0", "1", "32", "33"} <= set(
        labels_of(plots["strides-time.svg"])
    )
    bars = ET.fromstring(plots["single-time.svg"]).findall(SVG + "rect")[1:]
    short, long = (float(bar.get("width")) for bar in bars)
    assert long / short == pytest.approx(4, rel=0.02)


def test_curves_differ_in_more_than_colour(project):
    paths = list(
        ET.fromstring(report(project, results_file())[1]["sizes-time.svg"]).iter(SVG + "path")
    )
    markers = {(p.get("class"), p.get("d")) for p in paths if "marker" in p.get("class")}
    assert len(markers) == len({shape for _, shape in markers}) == 3


def test_of_500_variants_the_fastest_and_the_baseline_are_named(project):
    plots = report(project, results_file())[1]
    named = [
        label
        for label in labels_of(plots["tuning-time.svg"])
        if label and label.startswith("tiled")
    ]
    fastest = random.Random(1).sample(range(500), 500).index(0)
    assert (len(named), named[0], named[-1]) == (20, f"tiled.tile={fastest}", "tiled.tile=0")
    assert "tuning-ranking.svg" in plots


def test_a_cpu_run_says_so_and_has_no_verdicts(project):
    page, plots = report(project, results_file("cpu"))
    assert "These are CPU times" in words_of(page)
    assert not re.search("faster|slower|confirmed|refuted|GB/s", words_of(page))
    assert plots and all("CPU" in labels_of(svg)[0] for svg in plots.values())


def test_incomplete_results_say_so(project):
    header, first, *rest = results_file().splitlines(keepends=True)
    project.write("r.jsonl", header + first)
    project.gpuexp("report", "r.jsonl", "--html", "r.html", exit_code=1)
    assert f"incomplete: 1 of {len(rest) + 1} points" in (project.folder / "r.html").read_text()


@pytest.mark.parametrize(("dark", "width"), [(False, 1280), (True, 600)])
def test_a_browser_shows_it_legibly_and_offline(project, dark, width):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium")
    page, plots = report(project, results_file())
    probe = Path(__file__).with_name("layout_probe.js").read_text()
    # Without the page's own policy, which would stop the probe and hide any bad escaping.
    page = re.sub("<meta http-equiv[^>]*>", "", page) + f"<script>{probe}</script>"
    shown = subprocess.run(
        [
            *(chromium, "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"),
            *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
            f"--user-data-dir={project.folder / 'profile'}",
            f"--blink-settings=preferredColorScheme={0 if dark else 1}",
            f"--window-size={width},900",
            project.write("probed.html", page).as_uri(),
        ],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    found = json.loads(html.unescape(re.findall("<output>({.*})</output>", shown.stdout)[-1]))
    assert found["faults"] == []
    assert (found["figures"], found["requests"], found["injected"]) == (len(plots), 0, 0)
    assert set(found["dark"]) == {dark}
