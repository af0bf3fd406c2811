"""`init` turns a PyTorch problem and its solutions into an experiment that runs as printed."""

import json
import re

import pytest

pytestmark = pytest.mark.torch

PROBLEM = """
import torch
from torch import nn

width = 48

class Model(nn.Module):
    def __init__(self, width, rate):
        super().__init__()
        self.first = nn.Linear(width, width)
        self.second = nn.Linear(width, width)
        self.drop = nn.Dropout(rate)

    def forward(self, x, factor):
        return self.drop(self.second(self.first(x.relu()))) * factor

def get_init_inputs(): return [width, 0.0]
def get_inputs(): return [torch.rand(8, width), 2.5]
"""
SOLUTION = """
import torch
from torch import nn

class ModelNew(nn.Module):
    def __init__(self, width, rate):
        super().__init__()
        {}

    def forward(self, x, factor):
        {}
"""
LAYERS = "self.first, self.second = nn.Linear(width, width), nn.Linear(width, width)"
RIGHT = "self.second(self.first(x.relu())) * factor"
SOLUTIONS = {
    "copy": (LAYERS, f"return {RIGHT}"),
    "reordered": (LAYERS.replace("first, self.second", "second, self.first"), f"return {RIGHT}"),
    "renamed": (
        "torch.rand(3); " + LAYERS.replace("first", "a").replace("second", "b"),
        "return self.b(self.a(x.relu())) * factor",
    ),
    "folded": (
        LAYERS + "; self.second.weight.data *= 2; self.second.bias.data *= 2",
        f"return {RIGHT} / 2",
    ),
    "no_relu": (LAYERS, "return self.second(self.first(x)) * factor"),
    "zeros": (LAYERS, "self.first.weight.zero_(); return torch.zeros_like(x)"),
    "kept": (
        LAYERS + "; self.kept = []",
        f"self.kept.append({RIGHT}); return self.kept[0].clone()",
    ),
}


def start(project, *files):
    text = project.gpuexp("init", *files).stdout
    project.write("e.yaml", text)
    return text


def outcomes(project, *options):
    rows = project.rows("e.yaml", *options, exit_code=None)
    return [(row["variant"], row["check"] or row["status"]) for row in rows]


def test_every_solution_gets_the_problems_weights_and_signed_inputs(project):
    project.write("my problem.py", PROBLEM)
    for name, parts in SOLUTIONS.items():
        project.write(f"{name}.py", SOLUTION.format(*parts))
    start(project, "my problem.py", *(f"{name}.py" for name in SOLUTIONS))
    right = ["eager", "compiled", "copy", "reordered", "renamed", "folded"]
    expected = dict.fromkeys(right, "passed") | dict.fromkeys(["no_relu", "zeros", "kept"], "wrong")
    assert dict(outcomes(project)) == expected


def test_a_repeated_draw_gives_the_weights_that_pytorch_would(project):
    source = """
    import torch
    from torch import nn
    def make(width, spread):
        layers = nn.Sequential(nn.Linear(4, width), nn.Linear(4, width), nn.Embedding(3, 5))
        nn.init.normal_(layers[0].weight, std=spread)
        layers[1].weight.data.t().uniform_(-spread, spread)
        layers[1].bias.data *= 2
        layers.last = nn.Parameter(torch.randn(3))
        return layers
    def sums(layers): return torch.stack([p.flatten().cumsum(0).sum() for p in layers.parameters()])
    def expected(width, spread):
        torch.manual_seed(0)
        return sums(make(width, spread)).detach()
    """
    project.write("m.py", source)
    experiment = """
    source: m.py
    params: {width: [8, 20], spread: [1, 2]}
    buffers: {x: {type: float, size: 6, init: 1 + rand()}, y: {type: float, size: 6}}
    modules: {net: "make(width, spread)"}
    reference: {python: "x * expected(width, spread).to(x)", returns: y}
    variants: {v: {python: "x * sums(net)", returns: y}}
    """
    project.write("e.yaml", experiment)
    assert outcomes(project) == [("v", "passed")] * 4


def test_a_norms_weights_count_however_a_solution_names_or_draws_its_own(project):
    problem = """
    import torch
    from torch import nn
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer, self.more = nn.Linear(8, 8), nn.Parameter(torch.randn(8))
            self.norm = nn.LayerNorm(8)
        def forward(self, x): return self.norm(self.layer(x.relu_()) + self.more)
    def get_init_inputs(): return []
    def get_inputs(): return [torch.rand(6, 8).double().float()]
    """
    text = project.write("p.py", problem).read_text()
    new = "class ModelNew(nn.Module):\n  def __init__(self):\n    super().__init__()\n    {}\n"
    new += "  def forward(self, x): return nn.functional.layer_norm({}, (8,), {})"
    drawn = "self.layer, self.more = nn.Linear(8, 8), nn.Parameter(torch.randn(8))\n    "
    norm = "self.g, self.b = nn.Parameter(torch.ones(8)), nn.Parameter(torch.zeros(8))\n    "
    linear = "self.layer(x.relu()) + self.more"
    solutions = {
        "lazy": (drawn, linear, ""),
        "renamed": (drawn + norm, linear, "self.g, self.b"),
        "transposed": (
            drawn
            + norm
            + "w = self.layer.weight; w.data = w.t().clone()"
            + "; self.spare = nn.Parameter(torch.randn(3))",
            "x.relu() @ self.layer.weight + self.layer.bias + self.more",
            "self.g, self.b",
        ),
        "flat": (
            "self.w, self.u, self.v = (nn.Parameter(torch.zeros(s)) for s in [(8, 8), 8, 8]); "
            + norm,
            "x.relu() @ self.w.T + self.u + self.v",
            "self.g, self.b",
        ),
    }
    for name, parts in solutions.items():
        project.write(f"{name}.py", text + new.format(*parts))
    assert "rand()" in start(project, "p.py", *(f"{name}.py" for name in solutions))
    assert [outcome for _, outcome in outcomes(project)[2:]] == ["wrong", *["passed"] * 3]


def test_weights_are_matched_without_extents_of_one_and_a_note_names_those_that_are_not(project):
    project.write("p.py", PROBLEM)
    parameters = "self.w, self.b = (nn.Parameter(torch.randn(s)) for s in [(48, 48, 1), (1, 48)])"
    second = "; self.second = nn.Linear(width, width)"
    rest = "return self.second({}) * factor"
    solutions = {
        "reshaped": (parameters + second, rest.format("x.relu() @ self.w[..., 0].T + self.b")),
        "split": (
            "self.a, self.b = nn.Linear(48, 24), nn.Linear(48, 24)" + second,
            rest.format("torch.cat([self.a(x.relu()), self.b(x.relu())], 1)"),
        ),
        "stale": (
            f"torch.rand(3); {LAYERS}; self.register_buffer('t', self.first.weight.data.T.clone())",
            rest.format("x.relu() @ self.t + self.first.bias"),
        ),
    }
    for name, parts in solutions.items():
        project.write(f"{name}.py", SOLUTION.format(*parts))
    start(project, "p.py", *(f"{name}.py" for name in solutions))
    *_, reshaped, split, stale = project.rows("e.yaml", exit_code=1)
    assert reshaped["check"] == "passed"
    assert "nothing of the shape of the experiment's first.weight" in split["note"]
    assert "its t was made before the experiment's first.weight was copied in" in stale["note"]


def test_a_random_input_is_signed_even_beside_one_that_is_not_random(project):
    problem = model_of("x, y): return x.relu() * y", "torch.rand(6, 8), torch.ones(8) * 2")
    text = project.write("p.py", problem).read_text()
    project.write("s.py", text.replace("class Model", "class ModelNew").replace(".relu()", ""))
    start(project, "p.py", "s.py")
    assert [outcome for _, outcome in outcomes(project)] == ["passed", "passed", "wrong"]


@pytest.mark.parametrize(
    ("forward", "inputs"),
    [
        ("x, y): return (x * y).relu()", "torch.rand(batch_size, width), torch.rand(batch_size)"),
        ("x): return x.relu() * x.new_ones(1).item()", "torch.rand(batch_size, width)"),
    ],
)
def test_a_problem_gets_signed_inputs_if_its_batch_is_tied_or_it_reads_a_value(
    project, forward, inputs
):
    project.write("p.py", model_of(forward, inputs))
    with (project.folder / "p.py").open("a") as problem:
        problem.write("\nbatch_size = width = 64\n")
    assert "check_at: [{shift: 0.5, scale: 4}" in start(project, "p.py")


def test_tf32_is_switched_off_only_where_the_model_would_miss_its_own_answer(project):
    convolution = "torch.conv1d(x[:4], x[4:, :, :3])"
    project.write("p.py", model_of(f"x): return {convolution}", "torch.rand(8, 16, 32)"))
    assert "allow_tf32" not in start(project, "p.py")

    problem = model_of(f"x): return (30 * {convolution}).sin()", "torch.rand(8, 16, 32)")
    text = project.write("p.py", problem).read_text().replace("class Model", "class ModelNew")
    project.write("s.py", text.replace(".sin()", ".sin() + torch.backends.cudnn.allow_tf32"))
    assert "allow_tf32" in start(project, "p.py", "s.py")
    assert [outcome for _, outcome in outcomes(project)] == ["passed"] * 3

    # A few huge elements raise the answer's mean, but not its tolerance, which follows the median.
    skewed = f"x): return (30 * {convolution}).sin() + 1e6 * (x[:4, :4, 2:] > 0.98)"
    project.write("p.py", model_of(skewed, "torch.rand(8, 16, 32)"))
    assert "allow_tf32" in start(project, "p.py", "s.py")


def test_a_solution_that_is_more_exact_than_an_ill_conditioned_model_passes(project):
    forward = "x): return x - x.cumsum(1)[:, -1:] / 64"
    project.write("p.py", model_of(forward, "torch.randn(16, 64)"))
    assert "rtol" not in start(project, "p.py")

    text = project.write("p.py", model_of(forward, "1000 + torch.randn(16, 64) / 10")).read_text()
    for name, factor in {"exact": 1, "off": 1.05}.items():
        answer = f"{factor} * (x - x.double().mean(1, keepdim=True)).float()"
        project.write(
            f"{name}.py", f"{text}class ModelNew(Model):\n  def forward(self, x): return {answer}"
        )
    assert "rtol: 0.01" in start(project, "p.py", "exact.py", "off.py")
    assert [outcome for _, outcome in outcomes(project)] == [*["passed"] * 3, "wrong"]


def test_an_error_of_the_size_of_tf32s_is_said_to_be_one(project):
    project.write("p.py", PROBLEM)
    project.write("near.py", SOLUTION.format(LAYERS, f"return {RIGHT} * 1.0007"))
    project.write("far.py", SOLUTION.format(LAYERS, f"return {RIGHT} * 1.07"))
    start(project, "p.py", "near.py", "far.py")
    rows = project.rows("e.yaml", exit_code=1)[2:]
    assert [(r["status"], "TF32" in r["note"]) for r in rows] == [("wrong", True), ("wrong", False)]


@pytest.mark.parametrize(
    ("forward", "inputs", "is_parameter"),
    [
        ("x): return x.T @ x.exp(), x.sum(1)", "torch.rand(batch_size, 24)", True),
        ("x): return x.view(batch_size, 4, 6).sum(1)", "torch.rand(batch_size, 24)", False),
        ("x): return x.exp().flatten()", "torch.rand(batch_size, 24)", False),
        ("x, n): return x / n", "torch.rand(batch_size, 24), batch_size", False),
    ],
)
def test_the_batch_size_is_a_parameter_where_it_is_only_an_extent(
    project, forward, inputs, is_parameter
):
    project.write("p.py", model_of(forward, inputs) + "batch_size = 24")
    assert ("smoke: {batch_size: 2}" in start(project, "p.py")) == is_parameter
    assert outcomes(project) == [("eager", "passed"), ("compiled", "passed")]


def test_an_edit_to_what_makes_a_module_is_seen_by_resume(project):
    project.write("p.py", PROBLEM.replace("[width, 0.0]", "[width, 0.5]"))
    project.write("s.py", PROBLEM.replace("class Model", "class ModelNew"))
    text = start(project, "p.py", "s.py")
    options = "--only=s", "--out=r.jsonl", "--resume"
    assert outcomes(project, *options) == [("eager", "passed"), ("s", "passed")]
    project.write("e.yaml", text.replace("ModelNew(48, 0.5).eval()", "ModelNew(48, 0.5)"))
    assert outcomes(project, *options)[1][1] != "passed"


def model_of(forward, inputs):
    return f"""
    import torch
    class Model(torch.nn.Module):
        def forward(self, {forward}
    def get_init_inputs(): return []
    def get_inputs(): return [{inputs}]
    """


def test_inputs_that_are_not_simply_drawn_come_from_the_problems_own_code(project):
    forward = "i, mask, s): return (i * mask * s, i.sum(1) > 2)"
    inputs = "torch.rand(9, 9).triu(), torch.rand(9, 9) > 0.5, torch.tensor(3.0)"
    project.write("p.py", model_of(forward, inputs))
    assert "get_inputs()" in start(project, "p.py")
    assert outcomes(project) == [("eager", "passed"), ("compiled", "passed")]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("(x.mean() + 1).sqrt()", ["passed", "passed", "wrong"]),
        ("x[:9] * 0 + torch.arange(9, device=x.device)", ["weak"] * 3),
    ],
)
def test_the_first_answer_does_not_pass_where_another_draw_hardly_moves_it(
    project, answer, expected
):
    problem = project.write("p.py", model_of(f"x): return {answer}", "torch.rand(2**16)"))
    kept = "def forward(self, x): return vars(self).setdefault('y', super().forward(x)).clone()"
    project.write("kept.py", f"{problem.read_text()}\nclass ModelNew(Model):\n    {kept}")
    text = start(project, "p.py", "kept.py")
    project.write("e.yaml", re.sub("check_at: .*", "check: {out: {rtol: 0.01}}", text))
    assert [outcome for _, outcome in outcomes(project)] == expected


def test_a_problem_says_that_it_takes_no_signed_inputs_or_that_a_constant_passes(project):
    project.write("p.py", model_of("x): return x.log() * 0 + 1", "torch.rand(64)"))
    text = start(project, "p.py")
    assert "no finite answer" in text and "check_at: [{scale: 0.01}]" in text
    assert "a constant would pass" in text
    assert outcomes(project) == [("eager", "weak"), ("compiled", "weak")]


DEFINITION = {
    "name": "scaled rows",
    "axes": {
        "rows": {"type": "var"},
        "half": {"type": "const", "value": 16},
        "cols": {"type": "expr", "expression": "2 * half"},
    },
    "inputs": {
        "x": {"shape": ["rows", "cols"], "dtype": "bfloat16"},
        "order": {"shape": ["rows"], "dtype": "int64"},
        "scale": {"shape": None, "dtype": "float32"},
        "negates": {"shape": None, "dtype": "bool"},
    },
    "outputs": {"y": {"shape": ["rows", "cols"], "dtype": "bfloat16"}},
    "custom_inputs_entrypoint": "make",
    "reference": "import torch\n"
    "def make(axes, device): return {'order': torch.randperm(axes['rows'], device=device)}\n"
    "def run(x, order, scale, negates): return x[order] * (-scale if negates is True else scale)",
}


def write_definition(project, definition=DEFINITION):
    inputs = {"x": {"type": "random"}, "order": {"type": "custom"}}
    inputs["scale"] = {"type": "scalar", "value": 3}
    lines = [
        {"axes": {"rows": rows}, "inputs": inputs | {"negates": {"type": "scalar", "value": sign}}}
        for rows, sign in [(8, False), (24, True), (8, False)]
    ]
    project.write("p/workload.jsonl", "\n".join(map(json.dumps, lines)))
    project.write("p/definition.json", json.dumps(definition))


def write_solution(project, name, code, path="kernel.py", **spec):
    spec = {"languages": ["pytorch"], "entry_point": f"{path}::go"} | spec
    project.write(name, json.dumps({"spec": spec, "sources": [{"path": path, "content": code}]}))


def test_workloads_become_points_and_solutions_variants(project):
    write_definition(project)
    write_solution(project, "a.json", "def go(x, o, s, n, y): y.copy_(x[o] * (-s if n else s))")
    faulty = "def go(x, o, s, n): return x[o] * s"
    write_solution(project, "b.json", faulty, destination_passing_style=False)
    start(project, "p/definition.json", "a.json", "b.json")
    right = [("eager", "passed"), ("compiled", "passed"), ("a", "passed")]
    assert outcomes(project) == [*right, ("b", "passed"), *right, ("b", "wrong")]


def test_a_saved_source_with_edits_is_not_replaced(project):
    write_definition(project)
    write_solution(project, "a.json", "def go(): pass")
    assert start(project, "p/definition.json", "a.json") == start(
        project, "p/definition.json", "a.json"
    )
    edited = project.write("scaled_rows-data/a/kernel.py", "mine")
    assert "--data" in project.gpuexp("init", "p/definition.json", "a.json", exit_code=2).stderr
    assert edited.read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("solution.py problem.py", "problem.py has no ModelNew"),
        ("solution.py", "solution.py has no Model and no get_init_inputs and no get_inputs"),
        ("failing.py", "failing.py:5: the problem fails: ZeroDivisionError"),
        ("absent.py", "cannot use absent.py"),
        ("a.json", "a.json is not a problem's definition: it lacks 'name'"),
        ("lone.json", "lone.json has no workloads"),
        ("p/definition.json lone.json", "lone.json is not a solution: it lacks 'spec'"),
        ("p/definition.json a.json", "its source ../k.py lies outside its folder"),
    ],
)
def test_a_file_of_another_form_is_refused_with_what_it_lacks(project, files, message):
    project.write("problem.py", PROBLEM)
    project.write("failing.py", PROBLEM.replace("width = 48", "\nwidth = 1 / 0"))
    project.write("solution.py", SOLUTION.format("pass", "pass"))
    project.write("lone.json", json.dumps(DEFINITION))
    write_definition(project)
    write_solution(project, "a.json", "", path="../k.py")
    assert message in project.gpuexp("init", *files.split(), exit_code=2).stderr
    assert not (project.folder / "scaled_rows-data").exists()
