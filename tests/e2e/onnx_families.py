"""Tiny random models of each family, as PyTorch exports them to ONNX."""

import warnings
from functools import partial

import numpy as np
import onnx_modules
import torch
from onnx_detector import Detector
from torch import nn
from transformers import AutoConfig, AutoModel, AutoModelForImageClassification

# Later opsets go through torch.export, whose graphs have other patterns and take longer to write.
LAST_TRACED_OPSET = 20
# Before this, attention cannot be exported as scaled_dot_product_attention.
FIRST_SDPA_OPSET = 14
IMAGE_SIZE = 48
VOCABULARY = 101
ENCODER = {
    "hidden_size": 48,
    "intermediate_size": 100,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
}


class FirstOutput(nn.Module):
    """A model of transformers, with inputs by position and one output."""

    def __init__(self, kind, builder=AutoModelForImageClassification, **settings):
        super().__init__()
        self.model = builder.from_config(AutoConfig.for_model(kind, num_labels=10, **settings))

    def forward(self, values, mask=None, types=None):
        return (self.model(values) if mask is None else self.model(values, mask, types))[0]


STAGES = {"hidden_sizes": [24, 40], "depths": [1, 2]}
FAMILIES = {
    "resnet": partial(FirstOutput, "resnet", embedding_size=16, **STAGES),
    "mobilenet_v2": onnx_modules.mobilenet_v2,
    "mobilenet_v3": onnx_modules.mobilenet_v3,
    "efficientnet": onnx_modules.efficientnet,
    "res2net": onnx_modules.res2net,
    "mixnet": onnx_modules.mixnet,
    "shufflenet_v2": onnx_modules.shufflenet_v2,
    "convnext": partial(FirstOutput, "convnext", num_stages=2, **STAGES),
    "vit": partial(FirstOutput, "vit", image_size=IMAGE_SIZE, patch_size=8, **ENCODER),
    "bert": partial(FirstOutput, "bert", AutoModel, vocab_size=VOCABULARY, **ENCODER),
    "yolo": Detector,
}


def random_inputs(family, batch=2, length=11, seed=0):
    """Arrays by name. Of BERT's rows, all but the first end in padding."""
    generator = np.random.default_rng(seed)
    if family != "bert":
        shape = (batch, 3, IMAGE_SIZE, IMAGE_SIZE)
        # Colour casts set the images apart even after global pooling.
        casts = generator.standard_normal((batch, 3, 1, 1), np.float32)
        return {"images": generator.standard_normal(shape, np.float32) + casts}
    lengths = np.r_[length, generator.integers(1, max(length, 2), batch - 1)]
    mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
    return {
        "input_ids": mask * generator.integers(1, VOCABULARY, mask.shape),
        "attention_mask": mask,
        "token_type_ids": mask * generator.integers(2, size=mask.shape),
    }


def as_tensors(inputs):
    return tuple(map(torch.from_numpy, inputs.values()))


@torch.no_grad()
def random_model(family):
    """Its gains and biases matter, and its batch norms hold the statistics of random inputs."""
    torch.manual_seed(0)
    model = FAMILIES[family]().eval()
    for weight in model.parameters():
        noise = torch.randn_like(weight)
        if weight.dim() == 1:
            weight += 0.2 * noise
        else:
            weight.copy_(noise / weight[0].numel() ** 0.5)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.train().momentum = 1
    model(*as_tensors(random_inputs(family, batch=16, seed=1)))
    return model.eval()


def write_model(path, family, opset=17):
    """The batch is dynamic, and so is BERT's length. The one output is named `output`."""
    model, inputs = random_model(family), random_inputs(family)
    if family in ("vit", "bert") and opset < FIRST_SDPA_OPSET:
        model.model.set_attn_implementation("eager")
    axes = {0: "batch", 1: "length"} if family == "bert" else {0: "batch"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            as_tensors(inputs),
            path,
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes=dict.fromkeys([*inputs, "output"], axes),
            opset_version=opset,
            dynamo=opset > LAST_TRACED_OPSET,
            external_data=False,
            verbose=False,
        )
    return path
