"""What Python itself must do for configs/rmsnorm.yaml: its imports, and a first call of each."""

import os
import sys
from pathlib import Path

os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # as in gpuexp's worker
sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "kernels"))

import torch  # noqa: E402
from rows_triton import rmsnorm  # noqa: E402

compiled = torch.compile(torch.nn.functional.rms_norm, dynamic=False)
for rows, cols in (16384, 1024), (3, 1000), (16384, 8192):
    x = torch.randn(rows, cols, dtype=torch.bfloat16, device="cuda")
    w = torch.rand(cols, dtype=torch.bfloat16, device="cuda")
    torch.rms_norm(x.float(), [cols], w.float(), 1e-5)
    torch.rms_norm(x, [cols], w, 1e-5)
    compiled(x, [cols], w, 1e-5)
    rmsnorm(x, w, torch.empty_like(x), 1e-5)
torch.cuda.synchronize()
os._exit(0)  # without Python's slow teardown, which gpuexp skips too
