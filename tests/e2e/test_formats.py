"""thinbit's readers and writers of tensor files, against numpy and safetensors."""

import itertools
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open


@pytest.fixture
def copy_as_floats(thinbit):
    program = Path(thinbit.path).with_name("copy_as_floats")
    return lambda source, target: subprocess.run([program, source, target], check=True)


@pytest.mark.parametrize("dtype", ["<i8", ">i8", "<i4", ">i4"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(), (5,), (1, 0), (2, 3, 4)])
@pytest.mark.parametrize("version", [(1, 0), (3, 0)])
def test_arrays_match_numpy(copy_as_floats, tmp_path, dtype, order, shape, version):
    values = np.random.default_rng(0).integers(-(2**24), 2**24, shape)
    with (tmp_path / "in.npy").open("wb") as file:
        np.lib.format.write_array(file, np.array(values, dtype, order=order), version)
    copy_as_floats(tmp_path / "in.npy", tmp_path / "out.npy")
    np.testing.assert_array_equal(
        np.load(tmp_path / "out.npy"), values.astype(np.float32), strict=True
    )


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives_of_every_type_match_numpy(copy_as_floats, tmp_path, save):
    types = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
    cases = itertools.product(types, "<>", "CF", [(), (2, 0), (2, 30, 400)])
    random = np.random.default_rng(0)
    arrays = {
        f"entrée {number}": np.array(random.integers(-999, 999, shape)).astype(ends + code, order)
        for number, (code, ends, order, shape) in enumerate(cases)
    }
    save(tmp_path / "in.npz", **arrays)
    copy_as_floats(tmp_path / "in.npz", tmp_path)
    for name, array in arrays.items():
        expected = array.astype(array.dtype.newbyteorder("<"))
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), expected, strict=True)


def test_shards_match_safetensors_for_every_16_bit_value(copy_as_floats, tmp_path):
    import torch
    from safetensors.torch import save_file

    bits = torch.arange(-(2**15), 2**15 + 7).to(torch.int16)
    shards = {
        "1.safetensors": {"f16": bits.view(torch.float16), "scalar": torch.tensor(1.5)},
        "2.safetensors": {"bf16 é": bits.view(torch.bfloat16), "empty": torch.zeros(3, 0)},
        "3.safetensors": {"f32": torch.arange(24.0).reshape(2, 3, 4)},
    }
    for shard, tensors in shards.items():
        save_file({**tensors, "unlisted": torch.ones(3, dtype=torch.bool)}, tmp_path / shard)
    weight_map = {name: shard for shard, tensors in shards.items() for name in tensors}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))

    copy_as_floats(tmp_path, tmp_path / "out.safetensors")
    with safe_open(tmp_path / "out.safetensors", "numpy") as copy:
        assert copy.metadata() == {"source": str(tmp_path)}
        assert set(copy.keys()) == set(weight_map)
        for name, shard in weight_map.items():
            expected = shards[shard][name].float().numpy()
            np.testing.assert_array_equal(copy.get_tensor(name), expected, strict=True)
